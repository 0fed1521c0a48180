"""Reports, dictionaries and tables as well-known libraries print them."""

import pytest

from tests.reading import observed

PLAIN = "The model achieves 90% accuracy."
TEST = "We reach 90% accuracy on the test set."
FOREST = "The random forest achieves 90% accuracy."

REPORT = """
              precision    recall  f1-score   support

    not spam       0.91      0.92      0.93        50
        spam       0.81      0.82      0.83        50

    accuracy                           0.74       100
   macro avg       0.61      0.62      0.63       100
weighted avg       0.51      0.52      0.53       100
"""
OLD_REPORT = """
             precision    recall  f1-score   support

          0       0.91      0.92      0.93        50
          1       0.81      0.82      0.83        50

avg / total       0.61      0.62      0.63       100
"""
MICRO_REPORT = REPORT.replace(" accuracy" + " " * 27 + "0.74", "micro avg       0.71      0.72      0.73")
REPORT_DICT = (
    "{'0': {'precision': 0.91, 'recall': 0.92, 'f1-score': 0.93, 'support': 50.0}, 'accuracy': 0.74, "
    "'macro avg': {'precision': 0.61, 'recall': 0.62, 'f1-score': 0.63, 'support': 100.0}}"
)
REPORT_FRAME = """
              precision    recall  f1-score  support
0              0.910000  0.920000  0.930000    50.00
1              0.810000  0.820000  0.830000    50.00
accuracy       0.740000  0.740000  0.740000     0.74
macro avg      0.610000  0.620000  0.630000   100.00
"""
SURPRISE = """
Evaluating RMSE, MAE of algorithm SVD on 5 split(s).

                  Fold 1  Fold 2  Fold 3  Fold 4  Fold 5  Mean    Std
RMSE (testset)    0.9311  0.9370  0.9320  0.9317  0.9391  0.9342  0.0032
MAE (testset)     0.7350  0.7375  0.7341  0.7342  0.7375  0.7357  0.0015
Fit time          6.53    7.11    7.23    7.15    3.99    6.40    1.23
"""
LAZY = """
                        Accuracy  Balanced Accuracy  ROC AUC  F1 Score  Time Taken
Model
LinearSVC                   0.99               0.98     0.97      0.96        0.02
RandomForestClassifier      0.95               0.94     None      0.92        0.15
DummyClassifier             0.51               0.50     0.50      0.49        0.01
"""
LIGHTNING = """
┏━━━━━━━━━━━━━━━┳━━━━━━━━━━━━━━━━┓
┃  Test metric  ┃  DataLoader 0  ┃
┡━━━━━━━━━━━━━━━╇━━━━━━━━━━━━━━━━┩
│   test_acc    │      0.75      │
│   test_loss   │      0.90      │
└───────────────┴────────────────┘
"""
LM_EVAL = """
|  Tasks  |Version|Filter|n-shot| Metric |   |Value |   |Stderr|
|---------|------:|------|-----:|--------|---|-----:|---|-----:|
|hellaswag|      1|none  |     0|acc     |↑  |0.2892|±  |0.0045|
|         |       |none  |     0|acc_norm|↑  |0.3114|±  |0.0046|
"""
PYCARET = """
      Accuracy     AUC  Recall
Fold
0       0.9000  0.8000  0.7000
1       0.6000  0.8000  0.7000
Mean    0.7500  0.8000  0.7000
Std     0.1500  0.0000  0.0000
"""


@pytest.mark.parametrize(
    ("readme", "output", "value"),
    [
        (PLAIN, REPORT, "0.74"),
        ("Macro F1 is 0.9.", REPORT, "0.63"),
        ("Weighted recall is 0.9.", REPORT, "0.52"),
        ("Recall for spam is 0.9.", REPORT, "0.82"),
        ("F1 is 0.9.", REPORT, "rival_values"),
        (TEST, f"Training:\n{REPORT.replace('0.74', '0.90')}\nTesting:\n{REPORT}", "0.74"),
        (TEST, f"Train report\n{REPORT.replace('0.74', '0.90')}\nTest report\n{REPORT}", "0.74"),
        (PLAIN, f"Classification Report:\n {REPORT.lstrip(chr(10))}", "0.74"),
        (PLAIN, f"Report: {REPORT.lstrip(chr(10))}", "0.74"),
        ("Macro F1 is 0.9.", f"Classification report: {REPORT.lstrip(chr(10))}", "0.63"),
        ("F1 is 0.9.", OLD_REPORT, "0.63"),
        ("Recall for class 1 is 0.9.", OLD_REPORT, "0.82"),
        ("Micro F1 is 0.9.", MICRO_REPORT, "0.73"),
        (PLAIN, REPORT_DICT, "0.74"),
        ("Macro F1 is 0.9.", REPORT_DICT, "0.63"),
        (PLAIN, REPORT_FRAME, "0.740000"),
        ("Macro F1 is 0.9.", REPORT_FRAME, "0.630000"),
        ("SVD has an RMSE of 0.9.", SURPRISE, "0.9342"),
        ("MAE: 0.9", SURPRISE, "0.7357"),
        (FOREST, LAZY, "0.95"),
        ("The random forest has an F1 of 0.9.", LAZY, "0.92"),
        (PLAIN, LAZY, "rival_values"),
        (TEST, LIGHTNING, "0.75"),
        ("Accuracy on HellaSwag is 90%.", LM_EVAL, "0.2892"),
        (PLAIN, PYCARET, "0.7500"),
        (PLAIN, "{'accuracy': np.float64(0.75), 'f1': np.float32(0.9)}", "0.75"),
        (PLAIN, "{'accuracy': tensor(0.7500, device='cuda:0')}", "0.7500"),
        (PLAIN, "{'acc': <tf.Tensor: shape=(), dtype=float32, numpy=0.75>}", "0.75"),
        (PLAIN, "OrderedDict([('loss', 0.9), ('accuracy', 0.75)])", "0.75"),
        (PLAIN, "defaultdict(<class 'float'>, {'loss': 0.9, 'accuracy': 0.75})", "0.75"),
        (PLAIN, "Metrics(loss=0.9, accuracy=0.75)", "0.75"),
        (PLAIN, "EvalResult(loss=0.9, accuracy=np.float64(0.75))", "0.75"),
        (TEST, "Results: {'train': {'accuracy': 0.9}, 'test': {'accuracy': 0.75}}", "0.75"),
        (
            TEST,
            "Results: {'test': {'f1': 0.1, 'accuracy': 0.75}, 'train': {'f1': 0.2, 'accuracy': 0.9}}",
            "0.75",
        ),
        (TEST, "Train metrics: {'accuracy': 0.9}\nTest metrics: {'accuracy': 0.75}", "0.75"),
        (FOREST, "svm {'f1': 0.1, 'accuracy': 0.9}\nrandom forest {'f1': 0.2, 'accuracy': 0.75}", "0.75"),
        (TEST, "{'fit_time': array([0.1, 0.2]),\n 'test_accuracy': array([0.9, 0.75])}", "rival_values"),
        (PLAIN, "f1          0.90\naccuracy    0.75\ndtype: float64", "0.75"),
        (PLAIN, "***** eval metrics *****\n  epoch         =  3.0\n  eval_accuracy = 0.75", "0.75"),
        (
            TEST,
            "==========\nTEST\n==========\naccuracy: 0.75\n==========\nTRAIN\n==========\naccuracy: 0.9",
            "0.75",
        ),
    ],
    ids=lambda text: " ".join(text.split())[:40],
)
def test_a_librarys_report_gives_the_claims_own_value(readme, output, value):
    assert observed(readme, output) == value


@pytest.mark.parametrize(
    "output",
    [
        "OOB accuracy: 0.90",
        "Random forest out-of-bag accuracy: 0.90",
        "Accuracy of cat: 90 %",
        "Robust accuracy: 0.90",
        "Adversarial test accuracy: 0.90",
        "Accuracy on outliers: 0.90",
        "accuracy (noisy): 0.90",
        "{'pixel_accuracy': 0.90}",
        "Training:\naccuracy: 0.90",
        "== Training ==\naccuracy: 0.90",
    ],
)
def test_a_sole_value_of_another_kind_does_not_answer(output):
    assert observed(PLAIN, output) == "no_value"


@pytest.mark.parametrize(
    ("readme", "output"),
    [
        ("OOB accuracy is 90%.", "OOB accuracy: 0.75"),
        ("Robust accuracy is 90%.", "Robust accuracy: 0.75"),
        (f"# Spam filter\n\n{PLAIN}", "Spam accuracy: 0.75"),
        (f"# a\n\nThis tells handwritten digits apart.\n\n{PLAIN}", "Accuracy on digits: 0.75"),
        (PLAIN, "Naive Bayes accuracy: 0.75"),
        (PLAIN, "KNeighborsClassifier accuracy: 0.75"),
        (PLAIN, "Accuracy on 200 reviews: 0.75"),
        (PLAIN, "Accuracy on unseen reviews: 0.75"),
        (PLAIN, "Cross-validated accuracy: 0.75"),
        (PLAIN, "10-fold CV accuracy: 0.75"),
        (PLAIN, "Leave-one-out accuracy: 0.75"),
        (PLAIN, "Correct: 75/100 Accuracy: 0.75"),
        (PLAIN, "Finished! Accuracy: 0.75"),
        (PLAIN, "classified 300 flowers with accuracy 0.75"),
        (PLAIN, "Training:\nepoch 1 loss 0.5\nepoch 2 loss 0.4\n\nFinal accuracy: 0.75"),
        (PLAIN, "== Training ==\nloss: 0.4\n== Evaluation ==\naccuracy: 0.75"),
    ],
)
def test_a_qualifier_that_the_document_or_the_rules_know_is_no_obstacle(readme, output):
    assert observed(readme, output) == "0.75"
