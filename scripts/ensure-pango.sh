#!/bin/sh
# WeasyPrint draws the PDF with the system's Pango. Install it where that needs no password, and
# otherwise print the command. Never fails: JSON and HTML reports work without it.
"$1" -c 'import weasyprint' >/dev/null 2>&1 && exit 0

has() { command -v "$1" >/dev/null 2>&1; }

if has apt-get; then
    install="apt-get update -qq && apt-get install -y -qq libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core"
elif has dnf; then
    install="dnf install -y pango dejavu-sans-fonts"
elif has apk; then
    install="apk add pango font-dejavu"
elif has pacman; then
    install="pacman -S --noconfirm pango ttf-dejavu"
elif has brew; then
    echo "PDF reports need Pango. Run: brew install pango"
    exit 0
else
    echo "PDF reports need Pango. Install it with your system's package manager."
    exit 0
fi

[ "$(id -u)" = 0 ] && sh -c "$install" && exit 0
echo "PDF reports need Pango. Run: sudo sh -c '$install'"
