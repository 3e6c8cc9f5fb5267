// Tells the learner that Python is loading, why it did not start, and what Stop cannot do.

const LOADING = "Python is loading. You can read on: a cell that you run now waits for it.";
const SLOW =
  "Python is still loading. A first visit downloads about 40 MB, which can take several " +
  "minutes. If this message stays, check your connection and reload the page.";
const SLOW_AFTER_MS = 90_000;
const NO_STOP =
  "In a browser, Stop cannot end the cell that is running. If it does not end by itself, " +
  "choose Kernel ▸ Restart Kernel, and run the lesson again from the top.";
const NO_STOP_MS = 12_000;
const UPDATED =
  "This site was updated after you opened it. Reload the page to use the new version. " +
  "Your work stays in this browser.";

async function siteWasUpdated() {
  try {
    const newest = await (await fetch("../jupyter-lite.json")).text();
    return !newest.includes(document.querySelector("[data-python]").dataset.python);
  } catch {
    return false;
  }
}

async function explainFailure(cause) {
  const failed =
    `Python could not start. ${cause} Check your connection and reload the page. If it happens ` +
    "again, send this message to the owner of the site. Your work stays in this browser.";
  say("problem", failed);
  if (await siteWasUpdated()) say("problem", UPDATED);
}

// With a wrong type for scripts, the browser does not even start JupyterLite.
async function checkScriptType() {
  const response = await fetch("../config-utils.js", { method: "HEAD" }).catch(() => null);
  const type = response?.headers.get("Content-Type") ?? "no type";
  if (response?.ok && !/(java|ecma)script/i.test(type)) {
    say(
      "problem",
      `The lessons cannot start, because the web server sends .js files as "${type}". ` +
        'Ask the owner of the site to make it send them as "text/javascript".',
    );
  }
}

// Each Python runs in a worker. JupyterLite only writes a failed start to its log.
function reportFailures() {
  say("notice", LOADING);
  setTimeout(() => window.jupyterapp || isSaying("problem") || say("notice", SLOW), SLOW_AFTER_MS);
  checkScriptType().then(() => isSaying("problem") && say("notice", ""));
  window.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      say("problem", "");
      siteWasUpdated().then((wasUpdated) => wasUpdated && say("problem", UPDATED));
      let hasReplied = false;
      this.addEventListener("error", (event) => {
        if (!hasReplied) explainFailure(event.message ?? "A script could not be downloaded.");
      });
      // JupyterLite calls the worker through Comlink, and its first call starts Python.
      this.addEventListener("message", ({ data }) => {
        if (hasReplied || !data?.id) return;
        hasReplied = true;
        if (data.name !== "throw") return;
        const error = data.value.value;
        const lastLine = String(error?.message ?? error).trim().split("\n").at(-1);
        explainFailure(lastLine.replace(/\.?$/, "."));
      });
    }
  };
}

function followPython(app) {
  const asked = new WeakSet();
  const ready = new WeakSet(); // A kernel is ready once it has answered.
  let loadingSince = Date.now();
  let noStopUntil = 0;

  function isLoading() {
    const panel = app.shell.currentWidget;
    if (!panel) return true;
    const session = panel.content?.activeCell && panel.sessionContext;
    if (!session) return false;
    const kernel = session.session?.kernel;
    if (kernel && !asked.has(kernel)) {
      asked.add(kernel);
      kernel.requestExecute({ code: "", silent: true }).done.then(() => ready.add(kernel));
    }
    return !session.isReady || (!session.hasNoKernel && !ready.has(kernel));
  }

  function message() {
    if (Date.now() < noStopUntil) return NO_STOP;
    if (!isLoading() || isSaying("problem")) {
      loadingSince = Date.now();
      return "";
    }
    return Date.now() - loadingSince > SLOW_AFTER_MS ? SLOW : LOADING;
  }
  setInterval(() => say("notice", message()), 100);

  const execute = app.commands.execute.bind(app.commands);
  app.commands.execute = (id, args) => {
    const session = app.shell.currentWidget?.sessionContext;
    if (id.endsWith("interrupt-kernel") || id === "kernelmenu:interrupt") {
      if (session?.session?.kernel?.status === "busy") noStopUntil = Date.now() + NO_STOP_MS;
    }
    // Run before its session exists, a cell would bring up a dialog that asks for a kernel.
    const mustWait = /^(notebook|runmenu):run/.test(id) && session && !session.isReady;
    return mustWait ? session.ready.then(() => execute(id, args)) : execute(id, args);
  };
}
