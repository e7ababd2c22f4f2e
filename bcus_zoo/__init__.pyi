from .cohorts.case import Case as Case
from .cohorts.cohort import Cohort as Cohort
from .cohorts.phantom import make_phantom as make_phantom
from .cohorts.read import read_cohort as read_cohort
from .cohorts.splits import split_cohort as split_cohort
from .datamodules.dataset import UltrasoundDataset as UltrasoundDataset
from .datamodules.elastography import ElastographyDataModule as ElastographyDataModule
from .datamodules.spec import InputSpec as InputSpec
from .datamodules.ultrasound import UltrasoundDataModule as UltrasoundDataModule
from .errors import InputError as InputError
from .evaluation.compare import compare as compare
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.predictions import Predictions as Predictions
from .models.backbone.module import BackboneClassifier as BackboneClassifier
from .models.base import UltrasoundModule as UltrasoundModule
from .models.dual_modal.module import DualModalDCNN as DualModalDCNN
from .models.efficientdet.module import EfficientDetClassifier as EfficientDetClassifier
from .models.lesion_zoom.module import LesionZoom as LesionZoom
from .models.rpf_eld.module import DistilledStudent as DistilledStudent
from .models.rpf_eld.module import PriorFusedTeacher as PriorFusedTeacher
from .models.slic_svm.classifier import SLICSVMClassifier as SLICSVMClassifier
from .models.slic_svm.extractor import SLICFeatureExtractor as SLICFeatureExtractor
from .models.zoo_model import load as load
from .workflows.crossval import cross_validate as cross_validate
from .workflows.export import export as export
from .workflows.train import train as train

__version__: str
