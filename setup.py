"""Package the exported library as `settings.ini` describes it."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildLibrary(build_py):
    """Leave out the index that `nbdev-export` writes for its own use."""

    def find_package_modules(self, package, package_dir):
        modules = super().find_package_modules(package, package_dir)
        return [module for module in modules if module[1] != "_modidx"]


config = ConfigParser(default_section="none")
config.read("settings.ini", encoding="utf-8")
settings = config["DEFAULT"]

setup(
    name=settings["name"],
    version=settings["version"],
    description=settings["description"],
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=f">={settings['min_python']}",
    # An editable install then puts this folder on the path, where no leftover folder can shadow it.
    package_dir={"": "."},
    packages=find_packages(include=["smedoids_nb*"], exclude=["smedoids_nb.dev"]),
    cmdclass={"build_py": BuildLibrary},
    package_data={"smedoids_nb": ["py.typed", "reports/page.html"]},
    install_requires=settings["requirements"].split(),
    extras_require={extra: names.split() for extra, names in config["extras"].items()},
    entry_points={"console_scripts": settings["console_scripts"].split()},
)
