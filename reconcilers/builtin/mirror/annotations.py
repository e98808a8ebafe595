"""reflector's annotations, read as reflector reads them."""

from reconcilers.toolkit.objects import Obj, Ref, annotations_of

PREFIX = "reflector.v1.k8s.emberstack.com/"
ALLOWED = f"{PREFIX}reflection-allowed"
ALLOWED_NAMESPACES = f"{PREFIX}reflection-allowed-namespaces"
AUTO = f"{PREFIX}reflection-auto-enabled"
AUTO_NAMESPACES = f"{PREFIX}reflection-auto-namespaces"
REFLECTS = f"{PREFIX}reflects"
AUTO_REFLECTS = f"{PREFIX}auto-reflects"
REFLECTED_VERSION = f"{PREFIX}reflected-version"


def text_of(obj: Obj, key: str) -> str:
    return annotations_of(obj).get(key, "").strip()


def is_on(obj: Obj, key: str) -> bool:
    return text_of(obj, key).lower() == "true"


def is_source(obj: Obj) -> bool:
    return is_on(obj, ALLOWED) and not text_of(obj, REFLECTS)


def is_pushed(obj: Obj) -> bool:
    return bool(text_of(obj, REFLECTS)) and is_on(obj, AUTO_REFLECTS)


def is_pulling(obj: Obj) -> bool:
    return bool(text_of(obj, REFLECTS)) and not is_on(obj, AUTO_REFLECTS)


def reflected(obj: Obj) -> Ref:
    """The source that a copy names, which need not exist."""
    namespace, _, name = text_of(obj, REFLECTS).partition("/")
    return Ref(obj["apiVersion"], obj["kind"], namespace.strip(), name.strip())
