# Installs what the other scripts need. They source this file.

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(
  ccache clang-22 cmake g++ libdlpack-dev liblld-22-dev libmlir-22-dev lld-22
  libprotozero-dev llvm-22-dev llvm-22-tools mlir-22-tools ninja-build
)
# For the runtime that libraries for the other architecture hold.
if [[ $(uname -m) == x86_64 ]]; then
  build_packages+=(libstdc++-12-dev-arm64-cross)
else
  build_packages+=(libstdc++-12-dev-amd64-cross)
fi
test_packages=(
  clang-format-22 clang-tidy-22 git libclang-rt-22-dev libgtest-dev make
  ocl-icd-libopencl1 python3-dev python3-venv qemu-user
)

# Progress goes to standard error, so that standard output is the program's.
say() { echo "scull: $*" >&2; }

install_packages() {
  local package missing=() elevate=()
  if ! command -v apt-get >/dev/null; then
    command -v clang++-22 >/dev/null && return
    say "this system has no apt-get. Install the equivalents of: $*"
    exit 1
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" apt-get -qq update >&2 &&
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq install --no-install-recommends "${missing[@]}" >&2 </dev/null &&
    return
  say "could not install them. Debian 12 has all of: $*"
  exit 1
}

# Makes a virtual environment with the packages that a file lists.
install_requirements() {
  local venv=$1 wanted=$2 installed
  installed=$venv/$(basename "$(dirname "$wanted")")-requirements.txt
  cmp -s "$wanted" "$installed" && return
  say "installing into ${venv#"$root"/}:" $(cat "$wanted")
  python3 -m venv "$venv" &&
    "$venv/bin/pip" install -q --disable-pip-version-check -r "$wanted" >&2 &&
    cp "$wanted" "$installed"
}

# PoCL runs the GPU pipeline's SPIR-V on the CPU. Debian 12's cannot read that,
# so this takes conda-forge's, and registers it with the system's loader.
install_pocl() {
  local prefix=/opt/scull-pocl entry=/etc/OpenCL/vendors/scull-pocl.icd elevate=() mamba
  [[ -f $entry && -f $(<"$entry") ]] && return
  if ! mamba=$(command -v micromamba); then
    say "without micromamba there is no PoCL, so the tests that run OpenCL are skipped"
    return
  fi
  say "installing PoCL with micromamba into $prefix, and registering it as $entry"
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" "$mamba" create -y -q -p "$prefix" -c conda-forge pocl-cpu=7.1 >&2
  "${elevate[@]}" install -D -m 644 "$prefix"/etc/OpenCL/vendors/pocl.icd "$entry"
}

# Configures build/ with the Python package, and builds what the tests run.
build_for_tests() (
  local python=$root/build/venv/bin/python
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  install_requirements "$root/build/venv" "$root/test/requirements.txt"
  cd "$root"
  cmake --preset release --log-level=warning -DSCULL_BUILD_PYTHON=ON \
    -DPython_EXECUTABLE="$python" -DPython3_EXECUTABLE="$python" >&2
  build_targets "$@"
)

# Builds the given targets, and says nothing if they are up to date.
build_targets() (
  cd "$root"
  if [[ ! -f build/build.ninja ]]; then
    say "building into build/, which takes a few minutes the first time"
    cmake --preset release --log-level=warning >&2
  fi
  ninja -C build -n "$@" | grep -q "no work to do" || ninja -C build "$@" >&2
)
