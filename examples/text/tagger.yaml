format: 1
title: The tag of "Washington"
kind: text
data: {path: tagger.csv, features: sentence}
model: {python: "tagger:tag", classes: [PER, LOC, ORG, MISC, none]}
favourable: PER  # Required in every audit file; anchors do not use it.
text: {mask: "[UNK]"}
