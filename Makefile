# `make help` lists the targets; docs/building.md explains them.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR
# Regular expressions reach the scripts as they were typed.
override LABELS := $(value LABELS)
override ONLY := $(value ONLY)
override PROMPT := $(value PROMPT)
GPU = gfx90a
WAVE =
export LABELS ONLY PROMPT GPU WAVE
PREFIX ?= /usr/local
override PREFIX := $(value PREFIX)
override DESTDIR := $(value DESTDIR)
export PREFIX DESTDIR
# `make dist` and `cargo install` build into folders of their own.
OUT = build
DEFAULT_ABI = $$(scripts/abis default)

ABIS := 5 6 7
with_abi = scripts/with-abi "$${ABI:-own}"
setup = scripts/setup $${ABI:+--for-abi "$$ABI"}
release := $(CARGO_TARGET_DIR)/release
# With `dev`, the runtime has debug assertions, and checks the order of its locks.
RUNTIME_PROFILE = release
archive := $(CARGO_TARGET_DIR)/$(RUNTIME_PROFILE:dev=debug)/libamdhip64.a
runtimes := $(ABIS:%=$(OUT)/lib/libamdhip64.so.%)
aliases := $(ABIS:%=$(OUT)/lib/rosehip-abi%/libamdhip64.so)

.SUFFIXES:
.DELETE_ON_ERROR:
# Cargo and CMake run their own jobs, and only one apt can run at a time.
.NOTPARALLEL:
unexport MAKEFLAGS MFLAGS
.PHONY: all runtime softgpu cli setup references demo test test-rust test-abi test-kernels bench bench-softgpu fuzz lint \
	kernels header clean help FORCE
.PHONY: test-false-reports libraries install uninstall dist test-install test-cmake test-dist verify-hardware gpu-check root-check
.PHONY: differential test-differential clients test-clients llama bench-profile bench-docs bench-llama test-bench bench-check
.PHONY: stress sweep test-locks test-models memcheck

all: libraries cli $(OUT)/third-party-licenses.txt ## Build everything into build/ (the default; needs only Rust)

libraries: runtime softgpu $(OUT)/lib/librosehip-loader.so

runtime: $(runtimes) $(aliases) $(OUT)/lib/libamdhip64.so ## Build only the three runtime libraries

softgpu: $(OUT)/lib/librosehip-softgpu.so ## Build only the software GPU

cli: $(OUT)/bin/rosehip $(OUT)/lib/librosehip-loader.so ## Build only the rosehip command

# Under sudo there is seldom a Cargo, and what it built would belong to root.
install: $(if $(SUDO_USER),,all) ## Install [PREFIX=/usr/local] [DESTDIR=FOLDER]
	@scripts/install

uninstall: ## Remove what was installed [PREFIX=/usr/local] [DESTDIR=FOLDER]
	@scripts/install --remove

dist: ## Make a tarball and a .deb in build/dist, for glibc 2.28 and later
	@scripts/dist

demo: setup all ## Compile the examples with hipcc and run them [ABI=N] [RUNTIME=stock]
	@$(with_abi) scripts/demo $$RUNTIME

test: $(if $(ABI),,test-rust) test-abi ## Run all tests, or with ABI=N that ABI's [LABELS=REGEX] [GPU=gfx1100]

test-rust: ## Run only the Rust tests
	@scripts/setup rocm llvm
	scripts/with-abi own $(CARGO) test --workspace

test-abi: setup all ## Run only abi-tests/ [ABI=N] [LABELS=REGEX] [GPU=gfx1100]
	@$(setup) rocminfo cmake g++ mpi python3
	@$(with_abi) scripts/test-abi "$$LABELS" "$$GPU"

test-kernels: setup all ## Run only abi-tests/kernels [ABI=N] [GPU=gfx942|gfx1100] [WAVE=32|64]
	@$(setup) cmake g++
	@$(with_abi) scripts/test-kernels "$$GPU" "$$WAVE"

test-false-reports: setup all ## Run the examples and abi-tests/ under rosehip check [ABI=N] [LABELS=REGEX] [GPU=gfx1100]
	@$(setup) cmake g++ mpi python3
	@$(with_abi) scripts/test-false-reports "$$LABELS" "$$GPU"

test-install: setup all ## Install into a temporary folder, use that, and uninstall [ABI=N]
	@$(setup) cmake g++ pkg-config
	@$(with_abi) scripts/test-install

test-cmake: setup all ## Build and test the projects of examples/cmake [ABI=N] [VARIANT=plain|asan]
	@$(setup) cmake g++ gtest
	@$(with_abi) scripts/test-cmake $$VARIANT

test-dist: root-check setup cli dist ## Test the tarball, the .deb and `cargo install`, with the checkout hidden
	@scripts/setup g++
	@scripts/with-abi own scripts/test-dist

# Fails before anything is built.
root-check:
	@[ "$$(id -u)" = 0 ] || { echo "This test needs root, for mounts that only its own processes see." >&2; exit 1; }

differential: setup all ## Compare with AMD's library on generated calls, with each toolchain that is here [ABI=N] [SEED=N]
	@$(setup) cmake g++
	@failed=0; for abi in $${ABI:-$$(scripts/abis toolchains)}; do \
		scripts/with-abi $$abi scripts/test-differential full $$SEED || failed=1; \
	done; exit $$failed

test-differential: setup all ## Make a short differential run [ABI=N] [SEED=N]
	@$(setup) cmake g++
	@$(with_abi) scripts/test-differential short $$SEED

stress: setup all ## Have 16 threads make random calls on two GPUs [ABI=N] [DURATION=60] [SEED=N]
	@$(setup) cmake g++
	@$(with_abi) scripts/robustness stress "$$GPU" "$$DURATION" "$$SEED"

sweep: setup all ## Inject each failure of the GPU at each point of a program [ABI=N] [KINDS='KIND...'] [STRIDE=N]
	@$(setup) cmake g++
	@$(with_abi) scripts/robustness sweep "$$GPU" "$$KINDS" "$$STRIDE"

test-models: ## Check the lock-free parts with loom
	$(CARGO) test --locked --manifest-path models/Cargo.toml

test-locks: setup ## Run abi-tests/ on a runtime that checks the order of its locks [ABI=N] [LABELS=REGEX]
	@$(MAKE) --no-print-directory OUT=build/debug RUNTIME_PROFILE=dev libraries cli
	@$(setup) cmake g++
	@$(with_abi) scripts/robustness locks "$$GPU" "$$LABELS"

clients: all ## Run other projects' tests on both libraries [CLIENTS='NAME...'] [SEED=N] [SIZE=N] [KEEP=1] [ALONE=SECONDS [CHECK=1]]
	@scripts/setup python3
	@python3 -m clients --seed="$${SEED:-1}" $${SIZE:+--size="$$SIZE"} $${KEEP:+--keep-passes} $${ALONE:+--alone="$$ALONE"} \
		$${CHECK:+--check} -- $$CLIENTS

test-clients: all ## Test the clients' runner, and run a few of rocFFT's cases on both libraries
	@scripts/setup python3
	python3 -m unittest clients.test_machinery
	python3 -m clients --size 32 rocfft

llama: all ## Have llama.cpp answer a prompt with a small model [PROMPT=TEXT] [GPU=gfx1100|real]
	@ROSEHIP_GPU=$$GPU examples/llama/run "$$PROMPT"

bench: setup all ## Compare with AMD's library on each ABI that is here [ABI=N] [ONLY=REGEX] [ROUNDS=N] [PASSES=LIST] [GPU=real]
	@$(setup) g++ python3
	@for abi in $${ABI:-$$(scripts/abis available)}; do \
		scripts/with-abi $$abi scripts/bench "$$ONLY" "$$ROUNDS" "$$GPU" || exit; \
	done

bench-profile: setup all ## Show where the instructions of a benchmark's line are ONLY=REGEX [ABI=N] [RUNTIME=stock|floor]
	@$(setup) g++ python3
	@$(with_abi) scripts/bench-profile "$$ONLY" "$$RUNTIME" "$$GPU"

bench-llama: all ## Compare llama.cpp's host time per token on both libraries [ROUNDS=N]
	@scripts/setup python3
	@scripts/bench-llama "$$ROUNDS"

test-bench: ## Test the benchmarks' verdicts and arguments
	@scripts/setup python3
	python3 -B -m unittest benches.report.test_verdicts benches.test_arguments

bench-docs: ## Put the last figures of `make bench` and `make bench-llama` in docs/performance.md
	@scripts/setup python3
	@python3 -B -m benches.report docs $(ABIS:%=build/abi-%/benches/samples.tsv) build/bench-llama/samples.tsv

bench-softgpu: setup all ## Compare kernels on the software GPU with plain loops [ABI=N] [GPU=gfx1100] [ONLY=REGEX] [ROUNDS=N]
	@$(setup) g++
	@$(with_abi) scripts/bench-softgpu "$$ONLY" "$$ROUNDS" "$$GPU"

bench-check: setup all ## Measure what rosehip check costs those kernels [ABI=N] [GPU=gfx1100] [ONLY=REGEX] [ROUNDS=N]
	@$(setup) g++
	@$(with_abi) scripts/bench-check "$$ONLY" "$$ROUNDS" "$$GPU"

verify-hardware: GPU = real
verify-hardware: gpu-check setup all ## Test and measure both libraries on an AMD GPU, and write a report [ABI=N] [FAULTS=1]
	@$(setup) rocminfo cmake g++ python3
	@$(with_abi) scripts/verify-hardware "$$GPU" "$$LABELS" "$$ONLY" "$$ROUNDS" "$$FAULTS"

# Fails before anything is downloaded.
gpu-check: cli
	@[ "$$GPU" != real ] || build/bin/rosehip run --gpu real -- true || \
		{ echo "There is no GPU to verify. With GPU=gfx90a, the same steps run on the software GPU." >&2; exit 1; }

memcheck: demo ## Run the examples under Valgrind's memcheck
	@scripts/setup valgrind
	@scripts/with-abi own scripts/memcheck

fuzz: ## Fuzz the parsers of bundles, code objects and host files [DURATION=600] [TARGET=NAME]
	@scripts/setup g++
	scripts/fuzz "$$DURATION" "$$TARGET"

lint: ## Check the Rust, shell and Python sources, and the dependencies
	@scripts/setup shellcheck venv
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --no-default-features -- -D warnings
	scripts/check-dependencies
	$(CARGO) fmt --manifest-path models/Cargo.toml --all --check
	scripts/check-shell
	scripts/check-python

setup: ## Get a HIP compiler, its headers and ROCr, if the machine has none [ABI=N]
	@$(setup) rocm

references: ## Fetch the HIP 6 and HIP 7 reference toolchains [ABI=N]
	@scripts/fetch-reference $${ABI:-6 7}

kernels: ## Recompile the runtime's own GPU kernels, with HIP 7's clang
	@scripts/setup --for-abi 7 rocm
	scripts/with-abi 7 scripts/build-kernels

header: ## Regenerate include/ and docs/coverage.md
	UPDATE_GENERATED=1 $(CARGO) test -p rosehip generated

clean: ## Remove what was built; downloads stay in the cache
	rm -rf build
	$(CARGO) clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' Makefile

# Cargo knows what is out of date, and leaves its outputs alone when nothing is.
$(archive): FORCE
	@$(CARGO) rustc --profile $(RUNTIME_PROFILE) -p rosehip --lib --crate-type staticlib

$(release)/librosehip_softgpu.so: FORCE
	@$(CARGO) build --release -p rosehip-softgpu

$(release)/rosehip: FORCE
	@$(CARGO) build --release -p rosehip-cli --no-default-features

# $(call publish,COMMAND) has COMMAND write the file given as its last argument, then renames that
# to the target, so that a running program never sees half a library.
publish = @mkdir -p $(@D); new=$@.$$$$.new; trap 'rm -f $$new' EXIT; \
	$(1) $$new && mv -f $$new $@ && echo "       Built $@"

$(runtimes): $(OUT)/lib/libamdhip64.so.%: $(archive) exports.txt scripts/link-runtime
	$(call publish,scripts/link-runtime $< $*)

$(aliases): $(OUT)/lib/rosehip-abi%/libamdhip64.so: | $(OUT)/lib/libamdhip64.so.%
	@mkdir -p $(@D) && ln -sfn ../libamdhip64.so.$* $@

$(OUT)/lib/librosehip-softgpu.so: $(release)/librosehip_softgpu.so
	$(call publish,cp $<)

$(OUT)/bin/rosehip: $(release)/rosehip
	$(call publish,cp $<)

$(OUT)/lib/librosehip-loader.so: crates/loader/build-shim $(wildcard crates/loader/src/*.rs)
	$(call publish,$<)

$(OUT)/third-party-licenses.txt: Cargo.lock scripts/third-party-licenses
	$(call publish,scripts/third-party-licenses)

$(OUT)/lib/libamdhip64.so: $(runtimes) FORCE
	@library=$(@F).$(DEFAULT_ABI); \
	[ "$$(readlink $@)" = $$library ] || ln -sfn $$library $@
