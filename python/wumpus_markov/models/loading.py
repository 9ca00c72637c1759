"""Loading of a saved model of any class."""

from .. import _core
from .._files import PathLike, to_path
from ..errors import ModelFileError
from .base import Model
from .baselines import IPAM, LongestMatch
from .markov import MarkovModel
from .mixture import MixtureModel
from .tree import TreeModel

_CLASSES_BY_KIND = {
    model_class._kind: model_class
    for model_class in (MarkovModel, TreeModel, MixtureModel, IPAM, LongestMatch)
}


def load(path: PathLike) -> Model:
    """Loads a saved model. No code in the file is run.

    path: a file that `Model.save` wrote, in this or an earlier release.
    """
    try:
        core_model = _core.Model(to_path(path).read_bytes())
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error.diagnostic.message}", error.diagnostic.hint) from None
    return _CLASSES_BY_KIND[core_model.kind]._from_core(core_model)
