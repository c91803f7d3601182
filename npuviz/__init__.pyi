from .analysis.advice import Advice as Advice, AdviceList as AdviceList, advise as advise
from .analysis.baseline import against_baseline as against_baseline
from .analysis.comparison import Comparison as Comparison, compare as compare
from .analysis.edits import (
    cut as cut,
    drop_transposes as drop_transposes,
    fold_shapes as fold_shapes,
    narrow_channels as narrow_channels,
    resize_input as resize_input,
    strip_io as strip_io,
)
from .analysis.measurements import Fit as Fit, Measurement as Measurement, measure as measure
from .analysis.quantisation import (
    QuantisationReport as QuantisationReport,
    quantisation_error as quantisation_error,
)
from .analysis.rknn import with_rknn as with_rknn
from .analysis.sweeps import Sweep as Sweep, sweep as sweep
from .analysis.together import Together as Together, together as together
from .analysis.vela import run_vela as run_vela, vela_available as vela_available, with_vela as with_vela
from .compiler.stripes import Propagator as Propagator, StripeConfig as StripeConfig
from .compiler.targets import (
    Target as Target,
    board_names as board_names,
    describe_npu as describe_npu,
    register_target as register_target,
    target_names as target_names,
)
from .compiler.targets.rules import Between as Between, OneOf as OneOf, Rule as Rule, RuleSet as RuleSet
from .errors import NpuvizError as NpuvizError
from .examples import example_names as example_names
from .results import (
    Model as Model,
    Result as Result,
    Run as Run,
    Simulator as Simulator,
    Support as Support,
    Table as Table,
    check as check,
    compile as compile,
    example as example,
    load as load,
    target as target,
)
from .results.builder import GraphBuilder as GraphBuilder
from .results.verdict import Verdict as Verdict
from .widgets import Explorer as Explorer, explore as explore

__version__: str
