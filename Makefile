PREFIX ?= /usr/local
CARGO_TARGET_DIR ?= target
RELEASE := $(CARGO_TARGET_DIR)/release
LINTERS := $(abspath $(CARGO_TARGET_DIR))/linters

# Under sudo, Rust is usually the calling user's and not on root's PATH.
USER_HOME := $(if $(SUDO_USER),$(shell getent passwd $(SUDO_USER) | cut -d: -f6),$(HOME))
ifeq ($(shell command -v cargo),)
export PATH := $(USER_HOME)/.cargo/bin:$(PATH)
export RUSTUP_HOME ?= $(USER_HOME)/.rustup
endif

# Debian's and Ubuntu's names.
BUILD_PACKAGES := g++ libzstd-dev llvm-19-dev zlib1g-dev
TEST_PACKAGES := \
	ffmpeg \
	fish \
	glslang-tools \
	libegl1 \
	libgl1-mesa-dri \
	libvulkan1 \
	libxcursor1 \
	libxi6 \
	libxkbcommon-x11-0 \
	llvm-19-tools \
	mesa-utils \
	mesa-vulkan-drivers \
	python3 \
	spirv-tools \
	vulkan-tools \
	vulkan-validationlayers \
	weston \
	x11-apps \
	xdotool \
	xvfb

DEMO := shaders/aurora.wgsl

.PHONY: demo build test test-random test-slow lint lint-scripts install dist build-packages test-packages
.PHONY: digests test-settings test-release test-llvm-22 test-aarch64 test-install test-dist test-valgrind fuzz

demo: build
	$(RELEASE)/nagapipe render $(DEMO) -o demo.png
	@echo "The picture is at $(CURDIR)/demo.png"

build: build-packages
	cargo build --release --workspace

test: test-packages
	cargo test --workspace

# Compares random programs with lavapipe. RANDOM_PROGRAMS=0..20000 chooses their seeds.
test-random: test-packages
	cargo test --test suite -- --ignored many_random_programs

# Rewrites tests/digests.txt, after a change that is meant to alter pictures.
digests: build-packages
	cargo test --test suite -- --ignored same_bytes::rewrite

test-settings: build-packages
	cargo test --test suite -- --ignored same_bytes::every

test-release: build-packages
	cargo test --release --test suite same_bytes::

test-llvm-22:
	@scripts/install-packages $(subst 19,22,$(BUILD_PACKAGES))
	cargo test --no-default-features --features llvm-22,command --test suite -- same_bytes:: jit::

test-aarch64: build-packages
	scripts/cargo-aarch64 test --test suite -- same_bytes:: jit::

test-install: build-packages
	scripts/test-install

# The paths on which Rust hands raw pointers to generated code, with the wildest input.
# valgrind gives some fused multiply-adds the wrong zero, so the digests are checked for a CPU that has none.
VALGRIND := valgrind --quiet --error-exitcode=1 --suppressions=tests/valgrind.supp
test-valgrind: test-packages
	@scripts/install-packages valgrind
	cargo test --test suite --config "target.'cfg(unix)'.runner = '$(VALGRIND)'" -- \
		--test-threads 1 jit:: raster::bad_input texture::transfers same_bytes::plain

FUZZ_SECONDS ?= 600
fuzz: build-packages
	scripts/fuzz $(FUZZ_SECONDS)

# Draws FRAMES random passes, and checks that memory stays flat over thousands of frames, pipelines and devices.
FRAMES ?= 200
test-slow: test-packages
	FRAMES=$(FRAMES) cargo test --test suite -- --include-ignored raster::mixed faults::

lint-scripts:
	@scripts/install-packages shellcheck
	@scripts/conda-environment $(LINTERS) actionlint=1.7 hatchling=1 mypy=2.3 python=3.11 ruff=0.16
	shellcheck $$(grep -rl '^#!/usr/bin/env bash' .ci packaging scripts)
	$(LINTERS)/bin/actionlint .github/workflows/*
	$(LINTERS)/bin/ruff check --no-cache packaging python
	$(LINTERS)/bin/ruff format --no-cache --check packaging python
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache packaging python

lint: build-packages lint-scripts
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --no-default-features --features llvm-19 -- -D warnings
	cargo clippy --no-default-features --features llvm-19,snapshot -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --no-deps

install: build
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(RELEASE)/nagapipe
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib' $(RELEASE)/libnagapipe_vulkan.so src/bin/nagapipe/launch/*.json
	$(RELEASE)/nagapipe manual '$(DESTDIR)$(PREFIX)/share/man/man1'

# An archive, a Debian package and a wheel, for any Linux with glibc 2.28. It needs micromamba.
dist:
	packaging/build
	packaging/dist

# Installs nagapipe in every way that the manual gives, and uses it.
test-dist: dist test-install
	packaging/test

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
