#!/bin/sh
# Sets up .venv as far as a task needs, then does the task.
set -eu
cd "$(dirname "$0")"

usage() {
    cat <<'USAGE'
usage: ./do example [OPTION...]  link the bundled example: linkspec run specs/people.lk
       ./do test [ARGUMENT...]   run pytest on every core
       ./do setup                install the development tools too

Needs Python 3.11 or later. Set PYTHON to choose which one.
USAGE
}

# install NAME REQUIREMENT does nothing if it has already been done for this pyproject.toml.
install() {
    if [ ! -x .venv/bin/pip ]; then
        python=${PYTHON:-python3}
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "error: linkspec needs Python 3.11 or later; set PYTHON to the path of one" >&2
            exit 2
        fi
        "$python" -m venv .venv
    fi
    if ! cmp -s pyproject.toml ".venv/installed-$1"; then
        echo "Installing into .venv. The first time, this takes a minute or two." >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable "$2"
        cp pyproject.toml ".venv/installed-$1"
    fi
    PATH="$PWD/.venv/bin:$PATH"
}

task=${1:-}
[ $# -eq 0 ] || shift
case $task in
    example) install example .; exec linkspec run specs/people.lk "$@" ;;
    test) install test '.[test]'; exec python -m pytest --numprocesses auto --dist loadgroup "$@" ;;
    setup) install dev '.[dev]' ;;
    help | -h | --help) usage ;;
    *) usage >&2; exit 2 ;;
esac
