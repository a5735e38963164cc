SHELL := bash
.DEFAULT_GOAL := help
.PHONY: help setup setup-runtime demo test test-node test-training test-training-commands test-detector test-jetpack6 lint clean

ACTIVATE := source tools/activate &&
GIVING_WAY := $(ACTIVATE) nice -n 19

help: ## list these targets
	@sed -nE 's/^([a-z]+):.*## (.*)/make \1\t\2/p' Makefile

setup: ## install and build everything; then `source tools/activate`
	@tools/setup dev

setup-runtime:
	@tools/setup runtime

# Not every shell expands the ~ in SOURCE=~/video.mp4, so that is done here.
demo: setup-runtime ## bag -> node -> detections and an annotated video; SOURCE=path for your own frames
	@$(ACTIVATE) repfpn demo $(if $(SOURCE),"$(SOURCE:~/%=$(HOME)/%)") --out demo-output

# Training forks, which is not safe in a process where DDS has threads, so the suites run apart.
# The node's tests have deadlines, so whatever runs beside them gives way.
# JetPack 6's tests come first, since they can run while the training tools are installed.
test: setup-runtime ## lint, then every test
	$(MAKE) --no-print-directory --jobs 2 --output-sync \
		test-jetpack6 test-node test-training-commands test-training test-detector lint

test-node: setup
	$(ACTIVATE) ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST python -m pytest src/repfpn_detector/test/ros

test-training: setup
	$(GIVING_WAY) python -m pytest src/repfpn_training/test/*/

test-training-commands: setup
	$(GIVING_WAY) python -m pytest src/repfpn_training/test/test_*.py

test-detector: setup
	$(GIVING_WAY) python -m pytest src/repfpn_detector/test --ignore src/repfpn_detector/test/ros

test-jetpack6: setup-runtime
	$(GIVING_WAY) tools/test-jetpack6

lint: setup ## style, types and import contracts
	$(ACTIVATE) ruff check
	$(ACTIVATE) ruff format --check
	$(GIVING_WAY) mypy
	$(ACTIVATE) lint-imports --no-logo

clean: ## remove the environment and the build
	rm -rf .venv build install log
