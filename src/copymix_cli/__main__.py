from copymix_cli.cli.main import main

main()
