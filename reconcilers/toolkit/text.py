"""For reading text and wording messages."""

from reconcilers.model.documents import BOOLEANS
from reconcilers.model.kubeconfigs import parse_kubeconfig
from reconcilers.model.text import counted, decode_text, mentions, printable, quoted, shorten, some, suggestion
