"""The data, honest models and manipulated models that the robustness benchmarks share."""
