// What the browser edition adds to JupyterLite's page. The build joins the files in this folder
// into one script, which runs before JupyterLite's own.

// A browser may keep these files for days, and would then mix two builds.
function alwaysAskForNewestFiles() {
  const fetch = window.fetch.bind(window);
  window.fetch = (address, options) => {
    if (!/jupyter-lite\.json$|\/api\/contents\/|\/files\//.test(address)) {
      return fetch(address, options);
    }
    const offline = () => fetch(address, { ...options, cache: "force-cache" });
    return fetch(address, { ...options, cache: "no-cache" }).catch(offline);
  };
}

// The address names the open file, so that a reload or a bookmark returns to it.
function keepPathInAddress(app) {
  let hasOpenedFile = false;
  setInterval(() => {
    const path = app.shell.currentWidget?.context?.path;
    const address = new URL(location);
    if (path) {
      hasOpenedFile = true;
      address.searchParams.set("path", path);
    } else if (hasOpenedFile) {
      address.searchParams.delete("path");
    }
    if (address.href !== location.href) history.replaceState(history.state, "", address);
  }, 100);
}

function extend(app) {
  const add = app.shell.add.bind(app.shell);
  const contexts = new WeakSet(); // Two views of one file share a context.
  app.shell.add = (widget, ...rest) => {
    const { context } = widget;
    if (context?.save && !contexts.has(context)) {
      contexts.add(context);
      keepSaved(app, context);
      context.ready.then(() => forgetOldWidgets(context));
    }
    return add(widget, ...rest);
  };
  keepPathInAddress(app);
  followPython(app);
  drawWidgetDiagrams(app);
  const home = '<a id="course-home" href="../index.html">All lessons</a>';
  document.body.insertAdjacentHTML("beforeend", home);
}

alwaysAskForNewestFiles();
reportFailures();
// JupyterLite sets this just before it starts, and so before it opens any file.
Object.defineProperty(window, "jupyterapp", {
  configurable: true,
  set(app) {
    Object.defineProperty(window, "jupyterapp", { value: app });
    extend(app);
  },
});
