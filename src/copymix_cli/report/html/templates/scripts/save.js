/** @file Downloads a figure in its current state, with its legend, as SVG or PNG. */

const PNG_PIXEL_RATIO = 3; // image pixels per CSS pixel, which is about 300 dpi

/** Return `figure` as an SVG Blob, without the transparent rectangle that receives pointer events. */
function createSvgBlob(figure) {
  const copy = figure.cloneNode(true);
  copy.querySelector(".plot-area")?.remove();
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

/** Return `figure` rasterised as a PNG Blob. */
async function createPngBlob(figure) {
  const image = createHtml("img", { src: URL.createObjectURL(createSvgBlob(figure)) });
  await image.decode();
  const canvas = createHtml("canvas", { width: image.width * PNG_PIXEL_RATIO, height: image.height * PNG_PIXEL_RATIO });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** Download the figure in the element `containerId`, in a file of that name. `format` is "svg" or "png". */
async function downloadFigure(containerId, format) {
  const createBlob = { svg: createSvgBlob, png: createPngBlob }[format];
  const blob = await createBlob(getElement(containerId).querySelector("svg"));
  createHtml("a", { href: URL.createObjectURL(blob), download: `${containerId}.${format}` }).click();
}

for (const button of queryElements("[data-save]")) {
  button.onclick = () => downloadFigure(button.dataset.save, button.dataset.format);
}
