format: 1
name: Text model
rules:
  accuracy: {measure: performance.accuracy, at_least: 0.7}
  same-for-every-group: {measure: fairness.attribute_flip_rate, at_most: 0.1}
  survives-typos: {measure: robustness.typo_flip_rate, at_most: 0.1}
  hard-to-game: {measure: robustness.flip_rate, at_most: 0.25, severity: warn}
  explained-decisions: {measure: anchors.certified_share, at_least: 0.9, severity: warn}
  lime-fit: {measure: lime.r2, at_least: 0.2, severity: warn}
