/** @file Decodes the arrays that packing.py compressed. */

/** Return the bytes of a base64-encoded zlib stream, decompressed. */
async function inflateBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Return the typed array whose compressed byte planes are given, or an array of strings if `arrayType` is "text". */
async function unpackArray({ arrayType, bytePlanes }) {
  const planes = await Promise.all(bytePlanes.map(inflateBase64));
  if (arrayType === "text") return JSON.parse(new TextDecoder().decode(planes[0]));
  const bytes = new Uint8Array(planes.length * planes[0].length);
  planes.forEach((plane, byteOffset) => {
    for (let index = 0; index < plane.length; index++) bytes[index * planes.length + byteOffset] = plane[index];
  });
  return new globalThis[arrayType](bytes.buffer);
}

/** Replace every packed array nested in `value` by its contents, and return the result. */
async function unpackArrays(value) {
  if (value?.arrayType) return unpackArray(value);
  for (const [key, child] of Object.entries(value)) {
    if (child && typeof child === "object") value[key] = await unpackArrays(child);
  }
  return value;
}

/** Return the cumulative sums of `values`, as a Float64Array. */
function computeCumulativeSums(values) {
  let sum = 0;
  return Float64Array.from(values, (value) => (sum += value));
}

/** Return the `left` and `right` axis positions of intervals whose starts are delta-encoded. */
function decodeIntervals({ startDeltas, widths }) {
  const left = computeCumulativeSums(startDeltas);
  return { left, right: left.map((start, index) => start + widths[index]) };
}
