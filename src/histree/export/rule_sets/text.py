"""A rule set as text, with a paragraph for each rule."""

from histree.export.digits import share_text
from histree.export.rule_sets.described import DescribedRules
from histree.export.wording import ROUNDING_NOTE


def rules_text(rules: DescribedRules, spacing: int, decimals: int, show_weights: bool) -> str:
    """Write each rule's figures, its conditions, and its class with its confidence."""
    words = rules.wording(decimals, None, "<=", is_brief=False)
    paragraphs = []
    for rule in rules.rules:
        first, *others = rule.sentences(words)
        confidence = share_text(rule.confidence)
        lines = [f"if {first}", *(f"and {sentence}" for sentence in others)]
        lines.append(f"then {words.class_name(rule.label)}  [confidence {confidence}]")
        if show_weights:
            lines.append(f"weights: [{', '.join(map(words.number, rule.stored.weights))}]")
        heading = f"{rule.title}: {rules.evidence(rule, words)}\n"
        paragraphs.append(heading + "".join(f"{' ' * spacing}{line}\n" for line in lines))
    if rules.root.tree._costs is not None:
        paragraphs.append("A class is that of least expected cost, and may not be the likeliest.\n")
    if words.has_rounded:
        paragraphs.append(f"{ROUNDING_NOTE}\n")
    return "\n".join(paragraphs)
