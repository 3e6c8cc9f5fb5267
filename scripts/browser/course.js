// What the browser edition adds to JupyterLite's page.

const WIDGET = "application/vnd.jupyter.widget-view+json";
const MERMAID = "text/vnd.mermaid";
const LOADING = "Python is loading. You can read on: a cell that you run now waits for it.";
const NO_STOP =
  "In a browser, Stop cannot end the cell that is running. If it does not end by itself, " +
  "choose Kernel ▸ Restart Kernel, and run the lesson again from the top.";

document.head.insertAdjacentHTML(
  "beforeend",
  `<style>
    #course-notice { position: fixed; z-index: 2000; left: 50%; bottom: 36px; max-width: 70%;
      transform: translateX(-50%); padding: 8px 16px; border-radius: 6px; color: white;
      background: #0b5394; font: 14px/1.4 system-ui, sans-serif; pointer-events: none; }
    #course-notice:empty, .undrawn > div { display: none; }
  </style>`,
);
const notice = Object.assign(document.createElement("div"), { id: "course-notice", role: "status" });
notice.textContent = LOADING;
document.body.append(notice);

while (!window.jupyterapp) await new Promise((resume) => setTimeout(resume, 20));
const app = window.jupyterapp;

// A notebook's kernel is ready once it has answered.
const ready = new WeakSet();
const known = new WeakSet();
let noStopUntil = 0;

function forgetOldWidgets(panel) {
  for (const cell of panel.model.cells) {
    for (let index = 0; index < (cell.outputs?.length ?? 0); index++) {
      const { data, metadata } = cell.outputs.get(index);
      const { [WIDGET]: widget, ...caption } = data;
      if (widget) cell.outputs.get(index).setData({ data: caption, metadata });
    }
  }
}

function watch() {
  const panel = app.shell.currentWidget;
  const session = panel?.content?.activeCell && panel.sessionContext;
  const kernel = session?.session?.kernel;
  if (session && !known.has(panel) && panel.context.isReady) {
    known.add(panel);
    if (!kernel || !ready.has(kernel)) forgetOldWidgets(panel);
  }
  if (kernel && !known.has(kernel)) {
    known.add(kernel);
    kernel.requestExecute({ code: "", silent: true }).done.then(() => ready.add(kernel));
  }
  const isLoading = panel ? session && !ready.has(kernel) && !session.hasNoKernel : true;
  const isStarting = session && !session.isReady;
  const text = Date.now() < noStopUntil ? NO_STOP : isLoading || isStarting ? LOADING : "";
  if (notice.textContent !== text) notice.textContent = text;
}
setInterval(watch, 100);

// Run before its session exists, a cell would bring up a dialog that asks for a kernel.
const execute = app.commands.execute.bind(app.commands);
app.commands.execute = (id, args) => {
  const session = app.shell.currentWidget?.sessionContext;
  if (id.endsWith("interrupt-kernel") || id === "kernelmenu:interrupt") {
    if (session?.session?.kernel?.status === "busy") noStopUntil = Date.now() + 12000;
  }
  const mustWait = /^(notebook|runmenu):run/.test(id) && session && !session.isReady;
  return mustWait ? session.ready.then(() => execute(id, args)) : execute(id, args);
};

// Widgets and pairs of diagrams hold Mermaid text here, since their SVG needs a compiled package.
async function draw(holder) {
  const renderer = app.shell.currentWidget.content.rendermime.createRenderer(MERMAID);
  await renderer.renderModel({ data: { [MERMAID]: holder.textContent }, metadata: {}, setData() {} });
  const image = renderer.node.querySelector("img");
  if (image) {
    holder.replaceChildren(Object.assign(new Image(), { src: image.src, alt: "Sequence diagram" }));
    holder.firstChild.style = `width: 100%; max-width: ${image.width}px`;
  }
  renderer.dispose();
  holder.className = "";
}

const begun = new WeakSet();
new MutationObserver(() => {
  for (const holder of document.querySelectorAll(".undrawn")) {
    if (!begun.has(holder) && app.shell.currentWidget?.content?.rendermime) {
      begun.add(holder);
      draw(holder);
    }
  }
}).observe(document.body, { childList: true, subtree: true });
