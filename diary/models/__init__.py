from diary.models.narratives import Form, Narrative, Volume, Writing
from diary.models.self_knowledge import Agreement, Assessment, Hypothesis, Prediction
from diary.models.work import Checkpoint, Commitment, Entry

__all__ = [
    "Agreement",
    "Assessment",
    "Checkpoint",
    "Commitment",
    "Entry",
    "Form",
    "Hypothesis",
    "Narrative",
    "Prediction",
    "Volume",
    "Writing",
]
