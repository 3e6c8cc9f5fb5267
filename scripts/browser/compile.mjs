// Runs a Python file in Pyodide, with the build's folder at /work.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [runtime, work, script] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${runtime}/pyodide.mjs`));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/work", work);
try {
  await pyodide.runPythonAsync(`${readFileSync(script, "utf-8")}\nawait main()`);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
process.exit(0);
