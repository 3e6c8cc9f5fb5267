// Starts Pyodide in a kernel's worker. After a failed download, Pyodide alone would wait for
// ever, or go on without the file. This fails at once, and names the file.

const plainFetch = self.fetch.bind(self);

async function whyItFailed(address) {
  const name = String(address).split("/").at(-1);
  const answer = await plainFetch(address, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if (answer && !answer.ok) return `The server answered with error ${answer.status} for ${name}.`;
  return `The download of ${name} failed.`;
}

async function download(address, options) {
  const response = await plainFetch(address, options);
  if (!response.ok) throw new Error(response.statusText);
  const body = await response.clone().arrayBuffer();
  const type = "application/wasm"; // Browsers demand it, and older servers do not know it.
  if (String(address).endsWith(".wasm") && response.headers.get("Content-Type") !== type) {
    return new Response(body, { headers: { "Content-Type": type } });
  }
  return response;
}

export function loadPyodide(options) {
  return new Promise((resolve, reject) => {
    async function failAt(address) {
      reject(new Error(await whyItFailed(address)));
      await new Promise(() => {}); // Pyodide must not go on.
    }
    function load(name) {
      const address = new URL(name, import.meta.url);
      return import(address).catch(() => failAt(address));
    }
    self.fetch = (address, options) => download(address, options).catch(() => failAt(address));
    Promise.all([load("pyodide.js"), load("pyodide.asm.js")])
      .then(([pyodide, asm]) => pyodide.loadPyodide({ ...options, createPyodideModule: asm.default }))
      .then(resolve, reject)
      .finally(() => (self.fetch = plainFetch));
  });
}
