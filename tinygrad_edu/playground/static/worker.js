// Starts Python, away from the page, and hands each request to browser.py.

const here = (path) => new URL(path, import.meta.url).href;

// For a host that does not say which files are WebAssembly.
const { instantiateStreaming, instantiate } = WebAssembly;
WebAssembly.instantiateStreaming = async (request, imports) => {
  const response = await request;
  if (response.headers.get("Content-Type") === "application/wasm") {
    return instantiateStreaming(response, imports);
  }
  return instantiate(await response.arrayBuffer(), imports);
};

async function bytes(path) {
  const response = await fetch(here(path));
  if (!response.ok) throw new Error(`the host has no ${path}`);
  return response.arrayBuffer();
}

async function loadPython(vendor) {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    import(here(`${vendor}/pyodide.js`)),
    import(here(`${vendor}/pyodide.asm.js`)),
  ]);
  return loadPyodide({ indexURL: here(`${vendor}/`), createPyodideModule });
}

export async function start(vendor, mostMemory) {
  // Python takes a refusal as a MemoryError. Memory grows by pages of 64 KiB.
  const { grow } = WebAssembly.Memory.prototype;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + pages * 2 ** 16 > mostMemory) throw new RangeError("too large");
    return grow.call(this, pages);
  };
  const [python, graphviz, ...archives] = await Promise.all([
    loadPython(vendor),
    import(here(`${vendor}/viz.js`)).then(({ instance }) => instance()),
    bytes(`${vendor}/packages.zip`),
    bytes("tinygrad_edu.zip"),
  ]);
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const archive of archives) python.unpackArchive(archive, "zip", { extractDir });
  const browser = python.pyimport("tinygrad_edu.playground.browser");
  browser.use_graphviz((dot, engine) => graphviz.renderString(dot, { format: "svg", engine }));

  const send = (kind, text) => postMessage({ kind, text });
  addEventListener("message", ({ data: { request, prints } }) => {
    try {
      postMessage({ reply: browser.answer(request, ...(prints ? [send] : [])) });
    } catch (error) {
      const said = String(error.message).trim().split("\n").at(-1);
      postMessage({ reply: JSON.stringify({ error: `Python failed: ${said}` }) });
    }
  });
}
