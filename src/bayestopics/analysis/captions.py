"""What pictures call a model's topics and its objective."""

from bayestopics.models import TopicModel

_OBJECTIVES = {"blocked": "ln p(W, Z, Θ, Φ)", "vb": "ELBO", "online": "ELBO"}


def objective_name(model: TopicModel) -> str:
    """Return the quantity that the model's `trace_` follows."""
    given = model.get_params()
    if "n_components" not in given:
        return "ln p(W)"
    return _OBJECTIVES.get(given.get("method", ""), "ln p(W, Z)")


def topic_captions(model: TopicModel, n_words: int) -> list[str]:
    """Return each topic's number with its name or, if it has none, its most probable words."""
    top = model.topics(n_words)
    words = top["word"].map(model.result_.training.shown).groupby(top["topic"]).agg(", ".join)
    return [
        f"{topic}: {name or ('(empty)' if is_empty else words[topic])}"
        for topic, (name, is_empty) in enumerate(
            zip(model.topic_names_, model.empty_topics_, strict=True)
        )
    ]
