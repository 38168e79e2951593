# For the scripts in system/ to source.

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

# Each argument is PROGRAM:PACKAGE. The package is installed unless the program is there.
install_missing() {
    wanted=
    for need; do
        command -v "${need%:*}" >/dev/null || wanted="$wanted ${need##*:}"
    done
    [ -n "$wanted" ] || return 0
    echo "Installing Debian packages:$wanted"
    $sudo apt-get update -qq || echo "Some package lists could not be updated. Trying with those at hand."
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null
}

# Debian keeps PostgreSQL's programs off the PATH.
initdb=$(ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -1)
postgresql="${initdb:-/usr/lib/postgresql/initdb}:postgresql"
