"""The ranking as a LaTeX table."""

import numpy as np

from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.similarities import STRICTER
from howfar.analysis.report.formatting import interval_ends, label, number, percent, which_images, who

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


def ranking_table(results: Results) -> str:
    """ranking.tex: the aligned ranking as a longtable, with its caption."""

    def cell(value: float, decimals: int = 3) -> str:
        return "--" if (text := number(value, decimals)) == "–" else f"${text}$"

    dagger = r" $^\dagger$Trained on this data set." if results.scores["saw_data"].any() else ""
    part = which_images(results.people.view)
    stricter = "".join(
        f"{each.label.capitalize()} takes out {each.beyond} ({each.habit}); its ceiling is "
        f"{cell(results.aligned.likeness[each].ceiling)}. "
        for each in STRICTER
    )
    headings = "".join(f"{each.qualifier.capitalize()} & Beyond {each.beyond} & " for each in STRICTER)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}.",
        rf"\begin{{longtable}}{{lrc{'rl' * len(STRICTER)}rrrrr}}",
        rf"\caption{{Similarity to {who(results.people)} and accuracy{part and f' on {part}'}, after alignment. "
        "Coverage is the share of points answered, and Reversed counts the images with near and far swapped. "
        rf"Similarity is the measure of Kubota and Fukiage. Its ceiling is {cell(results.aligned.ceiling)}. "
        rf"{stricter}The human RMSE is the crowd's; the median "
        rf"individual has {cell(results.people.individual_rmse(aligned=True))}.{dagger}}} \\",
        r"\toprule",
        rf"Estimator & Similarity & 95\% interval & {headings}RMSE (m) & AbsRel & $\delta_1$ "
        r"& Coverage & Reversed \\",
    ]
    for index, (_, rows) in enumerate(results.ranking("aligned").groupby("role", sort=False)):
        lines.append(r"\midrule" + (r"\endhead" if index == 0 else ""))
        for _, row in rows.iterrows():
            ends = interval_ends(row["similarity_low"], row["similarity_high"])
            between = "[${}$, ${}$]".format(*ends) if np.isfinite(row["similarity_low"]) else "--"
            accuracy = [cell(row[name]) for name in ("rmse_common_m", "abs_rel", "delta1")]
            lines.append(
                " & ".join(
                    [
                        label(row).translate(ESCAPES) + (r"$^\dagger$" if row["saw_data"] else ""),
                        cell(row["similarity"]),
                        between,
                        *(text for each in STRICTER for text in (cell(row[each.name]), row[each.verdict])),
                        *accuracy,
                        percent(row["coverage"]).translate(ESCAPES),
                        str(row["images_reversed"]),
                    ]
                )
                + r" \\"
            )
    return "\n".join([*lines, r"\bottomrule", r"\end{longtable}", ""])
