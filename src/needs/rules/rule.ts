import * as v from 'valibot';
import type { Origin } from '../../model/object.ts';

export const described = <Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.OptionalSchema<
  v.SchemaWithPipe<readonly [Schema, v.DescriptionAction<v.InferOutput<Schema>, string>]>,
  undefined
> => v.optional(v.pipe(schema, v.description(description)));
const globs = v.union([v.string(), v.array(v.string())]);
const chartValue = v.nullable(v.union([v.string(), v.number(), v.boolean()]));

const selectorFields = {
  group: described(globs, 'The API group, as a glob or a list of globs. The core group is "".'),
  kind: described(globs, 'The kind, as a glob or a list of globs.'),
  name: described(globs, 'The name, as a glob or a list of globs.'),
  namespace: described(globs, 'The namespace, as a glob or a list of globs.'),
  labels: described(v.record(v.string(), v.string()), 'Labels that the object must all have.'),
  installs: described(
    globs,
    'The chart or package that a HelmRelease, an Application or an OLM Subscription installs.',
  ),
  values: described(
    v.record(v.string(), v.union([chartValue, v.array(chartValue)])),
    'Values that a HelmRelease or an Application gives its chart, by path: a value or a list of them. Null is unset.',
  ),
  where: described(
    v.string(),
    'CEL. `self` is the matched object, `namespaceObject` its Namespace or null and, in `needs`, `other` the candidate.',
  ),
};
const namedFields = {
  nameFrom: described(v.string(), 'CEL over `self` that gives a name, or a list of names.'),
  namespaceFrom: described(v.string(), 'CEL over `self` that gives the namespace.'),
};

const SelectorSchema = v.strictObject(selectorFields);

export const RuleSchema = v.strictObject({
  name: v.pipe(v.string(), v.nonEmpty(), v.description('Names the rule in findings.')),
  match: v.pipe(SelectorSchema, v.description('The objects that the rule is about.')),
  to: described(
    v.picklist(['apply', 'write', 'start', 'ready', 'delete']),
    'What the object cannot do without `needs`. `write` is checked on admission, and `start` once, as its pods are created.',
  ),
  needs: described(
    v.strictObject({
      ...selectorFields,
      ...namedFields,
      namespaceOf: described(
        v.array(v.strictObject({ ...selectorFields, namespaceFrom: v.string() })),
        'Selectors for an operator, each with CEL over that which gives the namespace. The first that answers wins.',
      ),
      referencesFrom: described(
        v.string(),
        'CEL over `self` that gives references: maps with a name, and perhaps a namespace, a kind and a group.',
      ),
      served: described(v.array(v.string()), 'Instead of objects: kinds that must be served, as `Kind.group`.'),
      servedFrom: described(v.string(), 'CEL over `self` that gives such kinds.'),
      state: described(v.picklist(['exists', 'ready', 'gone']), 'The state that is needed; `ready` by default.'),
      count: described(v.pipe(v.number(), v.integer(), v.minValue(1)), 'How many matches suffice; all by default.'),
    }),
    'The objects that it needs.',
  ),
  lasting: described(v.boolean(), 'With `to: ready`: the object stops working when the need no longer holds.'),
  dryRun: described(v.boolean(), 'With `to: write`: whether a dry run on the server is refused too; true by default.'),
  neverReady: described(v.boolean(), 'The object cannot become ready, as a Job whose sidecar does not exit.'),
  provides: described(
    v.strictObject({
      groups: described(v.array(v.string()), 'API groups, as globs, whose kinds it installs.'),
      groupsFrom: described(v.string(), 'CEL over `self` that gives such groups.'),
      kinds: described(v.array(v.string()), 'With `groups`: only these kinds, as globs.'),
      kindsFrom: described(
        v.string(),
        'With `groups`: CEL over `self` that gives the kinds, as `Kind` or `Kind.group`.',
      ),
      group: described(v.string(), 'The API group of an object that it makes; the core group by default.'),
      kind: described(v.string(), 'The kind of an object that it makes.'),
      ...namedFields,
      keysFrom: described(
        v.string(),
        'With a Secret or a ConfigMap as `kind`: CEL over `self` that gives all its keys, or none if they are not known.',
      ),
      withPodsOf: described(SelectorSchema, 'With `kind`: it is made only once one of these workloads has pods.'),
      owned: described(v.boolean(), 'Deleting the object removes what it made, or the operator that it installed.'),
    }),
    'What the object brings once it is ready.',
  ),
  exclusive: described(
    v.strictObject({
      namesFrom: v.pipe(v.string(), v.description('CEL over `self` that gives what it takes, each in a few words.')),
      to: described(v.picklist(['apply', 'ready']), 'What a second taker cannot do; `apply` by default.'),
      onlyWith: described(SelectorSchema, 'It holds only if the input has such an object, which is `other`.'),
      unless: described(SelectorSchema, 'It does not hold if the input has such an object, which is `other`.'),
    }),
    'What only one of the matched objects can have.',
  ),
  operator: described(
    v.union([v.pipe(v.string(), v.nonEmpty()), v.literal(false)]),
    'The workload that reconciles it, as a glob over name or namespace/name, or false if that is not in the input.',
  ),
  finalizer: described(
    v.union([v.pipe(v.string(), v.nonEmpty()), v.literal(false)]),
    'The finalizer that its operator adds at run time, or false if it adds none.',
  ),
  readyWhen: described(v.string(), 'CEL over the live object, `self`: when it is ready.'),
  failedWhen: described(v.string(), 'CEL over the live object, `self`: when it has failed.'),
  guess: described(v.string(), 'What the rule takes to be so without knowing. Findings that rest on it are advice.'),
  learned: described(v.boolean(), '`tideway learn` wrote the rule. Findings that rest on it say so.'),
  because: described(v.string(), 'The reason, in plain words, for explanations.'),
});

export type Selector = v.InferOutput<typeof SelectorSchema>;
export type RuleSpec = v.InferOutput<typeof RuleSchema>;

export interface Rule extends RuleSpec {
  readonly origin: Origin;
  /**
   * A `shipped` rule comes with Tideway. A `former` rule is from an earlier revision, and applies only to pruned
   * objects.
   */
  readonly source?: 'shipped' | 'former';
}
