"""Passes on to the built-in reconcilers what they need to read text and to word messages."""

from reconcilers.formats.documents import BOOLEANS
from reconcilers.formats.kubeconfigs import parse_kubeconfig
from reconcilers.formats.text import decode_text
from reconcilers.model.text import counted, mentions, printable, quoted, shorten, some, suggestion
