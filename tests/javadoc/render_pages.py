"""Renders the Java API under java/ into pages/, once for each JDK.

python tests/javadoc/render_pages.py JDK_HOME...
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent

# Just enough of JavaCPP to compile against. It is not documented, so links to it stay unresolved.
ANNOTATIONS = {
    "ByRef": 'String nullValue() default "";',
    "ByVal": 'String nullValue() default "";',
    "Cast": "String[] value();",
    "Const": "boolean[] value() default {true, false, false};",
    "MemberGetter": "",
    "Name": "String[] value();",
    "Namespace": 'String value() default "";',
    "NoException": "boolean value() default false;",
    "Properties": "Class[] inherit() default {};",
    "SharedPtr": 'String value() default "";',
    "StdString": "",
    "StdVector": 'String value() default "";',
}
POINTERS = ("Pointer", "BoolPointer", "BytePointer", "DoublePointer", "LongPointer")


def write_stubs(folder):
    package = folder / "org/bytedeco/javacpp"
    (package / "annotation").mkdir(parents=True)
    for name, body in ANNOTATIONS.items():
        (package / f"annotation/{name}.java").write_text(
            "package org.bytedeco.javacpp.annotation;\n"
            f"@java.lang.annotation.Documented public @interface {name} {{ {body} }}\n"
        )
    for name in POINTERS:
        base = "" if name == "Pointer" else "extends Pointer"
        (package / f"{name}.java").write_text(
            f"package org.bytedeco.javacpp;\npublic class {name} {base} {{}}\n"
        )


def render(jdk, scratch):
    write_stubs(scratch / "stubs")
    options = ["-quiet", "-notimestamp", "-nonavbar", "-noindex", "-notree", "-nohelp"]
    options.append("-Xdoclint:none")
    sources = sorted((HERE / "java").rglob("*.java"))
    paths = ["-sourcepath", scratch / "stubs", "-d", scratch / "out"]
    subprocess.run([jdk / "bin/javadoc", *options, *paths, *sources], check=True)
    java = subprocess.run([jdk / "bin/java", "-version"], capture_output=True, text=True)
    release = re.search(r'version "(?:1\.)?(\d+)', java.stderr)[1]
    target = HERE / "pages" / f"jdk{release}"
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for page in (scratch / "out/demo").rglob("*.html"):
        if "-" not in page.name:
            shutil.copy(page, target)


if __name__ == "__main__":
    for home in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            render(Path(home), Path(scratch))
