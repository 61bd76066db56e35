format: 1
title: The article in T5's German
kind: text
data: {path: translation.csv, features: sentence}
model: {python: "translation:article", classes: [der, die, das, den, dem, none]}
favourable: das  # Required in every audit file; anchors do not use it.
