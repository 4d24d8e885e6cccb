#!/bin/sh
# Runs the Chromium that --program= names, without the pages behind its address bar. It would load those for each new
# device, at more cost than the app itself. Only the last --disable-features counts, so this adds to Playwright's.
for argument; do
  shift
  case $argument in
    --program=*) program=${argument#*=} ;;
    --disable-features=*) set -- "$@" "$argument,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup" ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec "$program" "$@"
