"""Real third-party projects, taken from their registries with all that they need to build offline."""

import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from .programs import CACHE
from .report import note
from .world import Word, World, require, write


@dataclass(frozen=True)
class Project(ABC):
    name: str
    version: str
    setup: str | None
    check: str

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.name.replace('/', '-').lstrip('@')}-{self.version}"

    @property
    def source(self) -> Path:
        return self.folder / "source"

    def install(self) -> None:
        if (self.folder / "installed").exists():
            return
        note(f"fetching {self.name} {self.version} to {self.folder}")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.fetch()
        (self.folder / "installed").touch()

    def run(self, *words: Word, cwd: Path) -> None:
        subprocess.run(words, cwd=cwd, check=True, stdout=sys.stderr)

    @abstractmethod
    def fetch(self) -> None: ...

    @abstractmethod
    def equip(self, world: World) -> None:
        """Gives the world's user the toolchain, and a package cache that is already full."""

    @abstractmethod
    def change(self, tree: Path, word: str) -> tuple[str, str]:
        """Adds a function and its test. Returns the function's file, and the command that runs that test."""


def put_on_path(world: World, program: Word) -> None:
    found = shutil.which(program)
    require(found, f"{program} is installed")
    world.env["PATH"] = f"{Path(str(found)).parent}:{world.env['PATH']}"


def append(file: Path, text: str) -> None:
    file.write_text(file.read_text() + text)


class Crate(Project):
    def fetch(self) -> None:
        wanting = self.folder / "wanting"
        package = '[package]\nname = "wanting"\nedition = "2021"\n[workspace]\n'
        write(wanting / "Cargo.toml", f'{package}[dependencies]\n{self.name} = "={self.version}"\n')
        write(wanting / "src/lib.rs", "")
        self.run("cargo", "vendor", "--quiet", "--respect-source-config", cwd=wanting)
        (wanting / "vendor" / self.name).rename(self.source)
        shutil.rmtree(wanting)
        write(self.source / ".gitignore", "/target\n")
        # Publishing lists the tests that there were, and a change adds one.
        manifest = self.source / "Cargo.toml"
        manifest.write_text(manifest.read_text().replace("autotests = false\n", ""))
        self.run("cargo", "vendor", "--quiet", "--respect-source-config", "../vendor", cwd=self.source)

    def equip(self, world: World) -> None:
        toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        put_on_path(world, f"{toolchain}/bin/cargo")
        here = f'[source.here]\ndirectory = "{self.folder}/vendor"\n'
        write(world.home / ".cargo/config.toml", f'[source.crates-io]\nreplace-with = "here"\n{here}')

    def change(self, tree: Path, word: str) -> tuple[str, str]:
        append(tree / "src/lib.rs", f'\npub fn {word}() -> String {{\n    "{word}".into()\n}}\n')
        test = f'#[test]\nfn {word}() {{\n    assert_eq!({self.name}::{word}(), "{word}");\n}}\n'
        write(tree / f"tests/{word}.rs", test)
        return "src/lib.rs", f"cargo test --test {word}"


class Package(Project):
    def fetch(self) -> None:
        self.run("npm", "pack", "--loglevel=error", f"{self.name}@{self.version}", cwd=self.folder)
        self.run("tar", "-xzf", next(self.folder.glob("*.tgz")), cwd=self.folder)
        (self.folder / "package").rename(self.source)
        write(self.source / ".gitignore", "node_modules\ncoverage\n")
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        # With no addresses in the lock file, `npm ci` would ask the registry for them.
        locked: list[Word] = ["--cache", self.folder / "cache", "--omit-lockfile-registry-resolved=false"]
        self.run("npm", "install", *locked, *quietly, cwd=self.source)
        shutil.rmtree(self.source / "node_modules")

    def equip(self, world: World) -> None:
        put_on_path(world, "node")
        write(world.home / ".npmrc", "offline=true\nignore-scripts=true\naudit=false\nfund=false\n")
        for cache in ".npm", ".cache/ork/agents/npm", ".cache/ork/proving/npm":
            shutil.copytree(self.folder / "cache", world.home / cache)

    def change(self, tree: Path, word: str) -> tuple[str, str]:
        append(tree / "index.js", f"module.exports.{word} = () => '{word}'\n")
        holds = f"t.assert.strictEqual(require('..').{word}(), '{word}')"
        write(tree / f"test/{word}.test.js", f"require('node:test')('{word}', (t) => {holds})\n")
        return "index.js", f"node --test test/{word}.test.js"


HEXYL = Crate("hexyl", "0.17.0", None, "cargo test --no-fail-fast")
FASTIFY_CORS = Package("@fastify/cors", "11.1.0", "npm ci", "npm test")
