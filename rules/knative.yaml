rules:
  # knative/operator config/charts/knative-operator
  - name: knative-chart
    match: { kind: [HelmRelease, Application], installs: knative-operator }
    provides: { groups: [operator.knative.dev], owned: true }
    because: The knative-operator chart installs this kind.

  # knative/operator pkg/client/injection/reconciler/operator/v1beta1/knativeserving/controller.go
  - name: knative-serving-finalizer
    match: { group: operator.knative.dev, kind: KnativeServing }
    finalizer: knativeservings.operator.knative.dev

  # knative/operator pkg/client/injection/reconciler/operator/v1beta1/knativeeventing/controller.go
  - name: knative-eventing-finalizer
    match: { group: operator.knative.dev, kind: KnativeEventing }
    finalizer: knativeeventings.operator.knative.dev
