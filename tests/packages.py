"""Small wheels, a loopback index that serves them, and a project for run.py to install."""

import base64
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from teams import ROOT


def wheel(folder, name, version="1.0", tag="py3-none-any", files=None):
    """Writes FOLDER/NAME/*.whl, so that the folder is an index."""
    info = f"{name}-{version}.dist-info"
    files = {
        **(files or {f"{name}.py": f"print({name!r}, {version!r})"}),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    path = folder / name / f"{name}-{version}-{tag}.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for file, content in files.items():
            entry = zipfile.ZipInfo(file)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, content)
    return path


@contextmanager
def index(folder, login=None, tls=None):
    """Serves a folder of wheel()s, and yields its URL. It also answers as a proxy would."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=folder)

        def do_GET(self):
            wanted = login and "Basic " + base64.b64encode(login.encode()).decode()
            if wanted and self.headers["Authorization"] != wanted:
                return self.send_error(403)
            self.path = urlsplit(self.path).path
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            user = f"{login}@" if login else ""
            yield f"{'https' if tls else 'http'}://{user}127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def without_pip_settings(scratch):
    """An environment in which pip and uv know nothing of this machine's index."""
    ours = ("PIP_", "UV_", "SSL_", "REQUESTS_", "CURL_", "HTTP_", "HTTPS_", "ALL_PROXY", "NO_PROXY")
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(ours)}
    caches = {"PIP_CACHE_DIR": str(scratch / "pip"), "UV_CACHE_DIR": str(scratch / "uv")}
    quick = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "0"}
    return env | caches | quick | {"PIP_CONFIG_FILE": os.devnull}


class Project:
    """run.py in a folder of its own. The lessons need `lesson`, and the tests need `tool`."""

    def __init__(self, folder, packages):
        self.folder, self.venv = folder, folder / ".venv"
        self.python = self.venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self.command = [sys.executable, folder / "run.py"]
        self.env = without_pip_settings(folder) | {"PIP_INDEX_URL": packages.as_uri()}
        links = " ".join(each.as_uri() for each in packages.iterdir())
        self.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": links}
        folder.mkdir()
        shutil.copy(ROOT / "run.py", folder)
        self.write("pyproject.toml", "")
        self.write("requirements.txt", "lesson==1.0")
        self.write("requirements-test.txt", "tool==1.0")

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def run(self, *args, fails=False):
        done = subprocess.run(
            [*self.command, *args], env=self.env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == int(fails), done.stdout + done.stderr
        return done.stdout + done.stderr

    def find(self, pattern):
        return list(self.venv.glob(f"**/site-packages/{pattern}"))

    def installer(self, name):
        """Which program installed a package, if it is there and can be imported."""
        for info in self.find(f"{name}-*.dist-info"):
            subprocess.run([self.python, "-c", f"import {name}"], check=True, capture_output=True)
            return (info / "INSTALLER").read_text(encoding="utf-8").strip()
