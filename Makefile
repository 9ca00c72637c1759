# Each target sets up what it needs in .venv, given Python 3.14 and Rust 1.100.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find rust -path rust/fuzz -prune -o \( -name '*.rs' -o -name Cargo.toml \) -print)
.PHONY: study paper test bench bench-peers bench-scale fuzz lint stub reference dist

study: .venv/.built
	mkdir -p results
	$(BIN)/wumpus-markov sweep --seeds 1000 --alphas 20:1000:20 --thresholds 1:20 --out results/study.html

paper: .venv/.built
	$(BIN)/wumpus-markov paper --out results

test: .venv/.built .venv/.group-test
	cargo test --locked --quiet --workspace --exclude wm-bindings
	$(BIN)/pytest

bench: .venv/.built .venv/.group-test
	$(BIN)/pytest --benchmark

bench-peers: .venv/.built .venv/.group-test .venv/.box2d
	$(BIN)/pytest --benchmark --peers benches/test_peers.py

bench-scale: .venv/.built .venv/.group-test
	$(BIN)/pytest --benchmark --scale benches/test_scale.py

# Each reader is fuzzed for FUZZ_SECONDS. An input that fails is left in rust/fuzz/target.
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= csv json workbook
COVERAGE := level=4 inline-8bit-counters pc-table trace-compares
fuzz:
	cd rust/fuzz && for reader in $(FUZZ_TARGETS); do mkdir -p target/corpus/$$reader && \
	RUSTFLAGS="-Cpasses=sancov-module $(COVERAGE:%=-Cllvm-args=-sanitizer-coverage-%)" \
	cargo run --quiet --release --target $$(rustc --print host-tuple) --bin $$reader -- target/corpus/$$reader \
	seeds/$$reader -artifact_prefix=target/ -max_len=600 -timeout=10 -max_total_time=$(FUZZ_SECONDS) || exit; done

lint: .venv/.built .venv/.group-test .venv/.group-lint
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked -p wm-models -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/check_imports.py
	$(BIN)/python scripts/generate_stub.py --check
	$(BIN)/python scripts/generate_reference.py --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml wumpus_markov._core

# Regenerates python/wumpus_markov/_core.pyi from the bindings.
stub: .venv/.group-lint
	$(BIN)/python scripts/generate_stub.py

# Regenerates docs/reference.md from the docstrings.
reference: .venv/.group-lint
	$(BIN)/python scripts/generate_reference.py

dist: .venv/.created
	$(BIN)/maturin build --sdist --out dist

.venv/.created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1" "maturin>=1.17,<2"
	touch $@

.venv/.built: .venv/.created $(SOURCES)
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release
	touch $@

# LunarLander needs Box2D, which has no wheel for Python 3.14. An isolated build cannot run the installed swig.
.venv/.box2d: .venv/.group-peers
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pip install --quiet --no-build-isolation box2d-py==2.3.8
	touch $@

.venv/.group-%: .venv/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
