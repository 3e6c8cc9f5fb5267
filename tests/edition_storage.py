"""What the browser edition keeps in the browser."""

# Each save then takes five seconds, and `saves` counts those that have begun.
SLOW_SAVES = """() => {
    const contents = jupyterapp.serviceManager.contents;
    const save = contents.save.bind(contents);
    const pause = () => new Promise(resume => setTimeout(resume, 2500));
    window.saves = 0;
    contents.save = async (...args) => {
        window.saves++;
        await pause();
        const saved = await save(...args);
        await pause();
        return saved;
    };
}"""
# The database and its records, as a site built at ea6319b leaves them under /course/.
_STORE = """files => new Promise(done => {
    const opening = indexedDB.open("JupyterLite Storage - /course/");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => {
        const transaction = opening.result.transaction("files", "readwrite");
        for (const file of files) transaction.objectStore("files").put(file, file.path);
        transaction.oncomplete = () => done(opening.result.close());
    };
})"""


def store_as_the_first_release(page, files):
    def record(name, content):
        moment = "2026-12-01T10:00:00.000Z"
        file = {"name": name, "path": name, "content": content, "writable": True}
        file |= {"created": moment, "last_modified": moment, "size": len(str(content))}
        if name.endswith(".ipynb"):
            kind = "application/x-ipynb+json"
            return file | {"type": "notebook", "format": "json", "mimetype": kind}
        return file | {"type": "file", "format": "text", "mimetype": "text/x-python"}

    page.evaluate(_STORE, [record(name, content) for name, content in files.items()])


def stored(page, name):
    get = "jupyterapp.serviceManager.contents.get(name, {content: true})"
    return page.evaluate(f"async name => JSON.stringify((await {get}).content)", name)


def wait_until_saved(page):
    is_dirty = "jupyterapp.shell.currentWidget?.context?.model.dirty"  # A tab may be opening.
    page.wait_for_function(f"{is_dirty} === false", polling=100)


def type_in_a_cell(page, text):
    """At the end of the first code cell."""
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Control+End")
    page.keyboard.type(text)
