"""Writers for the output files of `copymix simulate`."""
