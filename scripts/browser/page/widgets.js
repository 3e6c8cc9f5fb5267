// Makes the lessons' widgets work without mmdr, and after a reload.

const WIDGET = "application/vnd.jupyter.widget-view+json";
const MERMAID = "text/vnd.mermaid";

// A saved widget has no Python behind it, and would show an error. Its caption is shown instead.
function forgetOldWidgets(context) {
  for (const cell of context.model.cells ?? []) {
    for (let index = 0; index < (cell.outputs?.length ?? 0); index++) {
      const { data, metadata } = cell.outputs.get(index);
      const { [WIDGET]: widget, ...caption } = data;
      if (widget) cell.outputs.get(index).setData({ data: caption, metadata });
    }
  }
}

async function draw(holder, rendermime) {
  const renderer = rendermime.createRenderer(MERMAID);
  const data = { [MERMAID]: holder.textContent };
  await renderer.renderModel({ data, metadata: {}, setData() {} });
  const drawn = renderer.node.querySelector("img");
  if (drawn) {
    const image = Object.assign(new Image(), { src: drawn.src, alt: "Sequence diagram" });
    image.style = `width: 100%; max-width: ${drawn.width}px`;
    holder.replaceChildren(image);
  }
  renderer.dispose();
  holder.className = "";
}

// Widgets and pairs of diagrams hold Mermaid text here, since their SVG needs a compiled package.
function drawWidgetDiagrams(app) {
  const begun = new WeakSet();
  new MutationObserver(() => {
    const rendermime = app.shell.currentWidget?.content?.rendermime;
    for (const holder of document.querySelectorAll(".undrawn")) {
      if (rendermime && !begun.has(holder)) {
        begun.add(holder);
        draw(holder, rendermime);
      }
    }
  }).observe(document.body, { childList: true, subtree: true });
}
