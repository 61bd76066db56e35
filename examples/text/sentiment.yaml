format: 1
title: DistilBERT sentiment model
description: The reviews are model-written and model-labelled. They are no sample of real ones.
kind: text
data: {path: reviews.csv, features: review, label: sentiment}
model: {python: "sentiment:predict"}
favourable: positive
policy: policy.yaml
text:
  mask: "[UNK]"
  append: {name: "Says {}."}
lime: {rows: 24}
