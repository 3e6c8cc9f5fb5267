// Saves each open file, and never writes over work that another tab has saved.
// JupyterLab would ask in a dialog, where the next space that is typed presses Overwrite.

const SAVE_EVERY_MS = 2000;
const NOTICE_MS = 30_000;
let noticeTimer;

function sayForAWhile(text) {
  say("saving", text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => say("saving", ""), NOTICE_MS);
}

// One task at a time, in all tabs. A transaction is the lock: plain HTTP has no navigator.locks.
function inTurn(task) {
  return new Promise((resolve) => {
    const opening = indexedDB.open("adk-lessons-lock");
    opening.onupgradeneeded = () => opening.result.createObjectStore("lock");
    opening.onerror = () => resolve(task());
    opening.onsuccess = () => {
      const store = opening.result.transaction("lock", "readwrite").objectStore("lock");
      opening.result.close(); // Takes effect when the transaction ends.
      let isDone = false;
      const hold = () => {
        if (!isDone) store.count().onsuccess = hold; // A transaction ends when it is idle.
      };
      store.count().onsuccess = () => {
        resolve(task().finally(() => (isDone = true)));
        hold();
      };
    };
  });
}

// What the learner has typed and run. Only opening a notebook already changes its other parts.
function workIn(content) {
  if (!content?.cells) return JSON.stringify(content);
  const work = (cell) => [cell.cell_type, [cell.source].flat().join(""), cell.execution_count];
  return JSON.stringify(content.cells.map(work));
}

async function unusedName(contents, path) {
  for (let number = 1; ; number++) {
    const name = path.replace(/(\.[^./]*)?$/, `-copy${number}$1`);
    if (!(await contents.get(name, { content: false }).catch(() => null))) return name;
  }
}

function keepSaved(app, context) {
  const { contents } = app.serviceManager;
  const { model } = context;
  const save = context.save.bind(context);
  const revert = context.revert.bind(context);
  const content = () => (model.cells ? model.toJSON() : model.toString());
  const format = model.cells ? "json" : "text";
  const stored = (options) => contents.get(context.path, options).catch(() => null);
  let lastSynced; // The work as this tab last read or wrote it.
  let isSaving = false;

  async function createAt(path) {
    await contents.save(path, { type: context.contentsModel.type, format, content: content() });
    context._updatePath(path); // Private, but no public call moves an open file to its copy.
  }

  async function wasChangedElsewhere(file) {
    if (file.last_modified === context.contentsModel.last_modified) return false;
    const theirs = await stored({ content: true, format });
    return ![lastSynced, workIn(content())].includes(workIn(theirs?.content));
  }

  async function saveSafely() {
    const { path } = context;
    const file = await stored({ content: false });
    if (!file) {
      await createAt(path); // Another tab has deleted or renamed it.
    } else if (await wasChangedElsewhere(file)) {
      const changed = `${path} was changed outside this tab.`;
      if (workIn(content()) === lastSynced) {
        model.dirty = false;
        sayForAWhile(`${changed} Reload the page to see the changes.`);
        return;
      }
      await createAt(await unusedName(contents, path));
      sayForAWhile(`${changed} Both versions are kept. You are now working in ${context.path}.`);
    }
    const work = workIn(content());
    let wasEdited = false;
    const noteEdit = () => (wasEdited = true);
    model.contentChanged.connect(noteEdit);
    context.lastModifiedCheckMargin = Infinity; // Turns off JupyterLab's own check.
    await save().finally(() => model.contentChanged.disconnect(noteEdit));
    lastSynced = work;
    if (wasEdited) model.dirty = true;
  }

  // JupyterLab's autosave would wait ten times as long as the last save took.
  function autosave() {
    const isOn = app.commands.isToggled("docmanager:toggle-autosave");
    if (isOn && model.dirty && context.canSave && !isSaving) {
      isSaving = true;
      context.save().finally(() => (isSaving = false));
    }
  }

  context.save = async () => {
    await context.ready;
    await inTurn(async () => context.isDisposed || saveSafely());
  };
  context.revert = async () => {
    await revert();
    lastSynced = workIn(content());
  };
  context.ready.then(() => (lastSynced = workIn(content())));
  const timer = setInterval(autosave, SAVE_EVERY_MS);
  document.addEventListener("visibilitychange", autosave);
  context.disposed.connect(() => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", autosave);
  });
}
