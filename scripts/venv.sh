# Sourced by the other scripts, which set $root to the checkout.

venv=$root/.venv
# Modules are compiled when first imported, not all at install. Unless that is kept, every start of
# the server, and the tests start many, takes several times as long.
unset PYTHONDONTWRITEBYTECODE

say() { printf '%s\n' "$*" >&2; }

# Run a command, and show what it printed only if it fails.
quietly() { output=$("$@" 2>&1) || { say "$output"; return 1; }; }

# Sets $python to one that can run Tutorium. trio-asyncio does not import on 3.14 or later.
find_python() {
    own=$root/.tools/python
    for python in "${PYTHON:-python3}" python3.13 python3.12 python3.11 "$own/bin/python"; do
        "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' \
            2>/dev/null && return
    done
    say "Tutorium needs Python 3.11 to 3.13. Installing 3.13 from conda-forge into $own."
    quietly "${PYTHON:-python3}" -m pip install --upgrade --target "$own-installer" py-rattler
    cp "$root/db/embedded/installer.py" "$own-installer/"
    "${PYTHON:-python3}" "$own-installer/installer.py" "$own" 'python 3.13.*'
}

pip_install() {
    if "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        set -- "$venv/bin/python" -m pip install "$@"
    else
        find_python
        set -- "$python" -m pip --python "$venv/bin/python" install "$@"
    fi
    quietly "$@" --quiet --disable-pip-version-check --no-deps --no-compile
}

# Changes when a file is added or removed, or when the browser libraries must be gathered again.
layout() (
    cd "$root" && pwd && cksum pyproject.toml package*.json scripts/browser_libraries.py &&
        find actors app chatbots core course db http practice responses -name __pycache__ -prune -o -type f -print |
        sort | cksum
)

# prepare_venv LOCK: bring .venv up to date with that lock file and the source. Quick when it is.
prepare_venv() {
    if ! "$venv/bin/python" -c '' 2>/dev/null; then
        find_python
        # Debian's Python cannot put pip into an environment unless python3-venv is installed.
        if "$python" -c 'import ensurepip' 2>/dev/null; then
            "$python" -m venv --clear "$venv"
        else
            "$python" -m venv --clear --without-pip "$venv"
        fi
    fi

    # The development lock includes the other.
    if ! cmp -s "$root/$1" "$venv/$1" &&
        ! cmp -s "$root/requirements-dev.lock" "$venv/requirements-dev.lock"; then
        say "Installing dependencies into $venv. This is done once."
        rm -f "$venv"/requirements*.lock
        # uv is many times quicker, but does not read pip's settings, such as a mirror.
        { pip_install uv && "$venv/bin/uv" pip install --quiet --no-config --python "$venv" \
            --no-deps --require-hashes --requirement "$root/$1" 2>/dev/null; } ||
            pip_install --require-hashes --requirement "$root/$1"
        cp "$root/$1" "$venv/$1"
    fi

    # A strict editable install is a tree of links in build/, one for each file, which type checkers
    # can follow. Edits show at once; a new or removed file needs a new tree.
    if [ "$(layout)" != "$(cat "$venv/layout" 2>/dev/null)" ] || [ ! -d "$root/build" ]; then
        pip_install --config-settings editable_mode=strict --editable "$root"
        layout >"$venv/layout"
    fi
    quietly "$venv/bin/python" "$root/scripts/page_bundles.py"
}

npm() { "$venv/bin/python" scripts/browser_libraries.py "$@"; }

# The JavaScript that only checks and tests need.
prepare_node_modules() {
    if ! cmp -s package-lock.json node_modules/installed.json; then
        quietly npm ci --include=dev --prefer-offline --no-audit
        cp package-lock.json node_modules/installed.json
    fi
}
