// Remedies that take back an order which the author stated. What a change has added goes first.
import type { ProposeEdits, RemedyInput } from '../../deployers/contract/deployer.ts';
import { annotate, removeAnnotation, setting, type Edit } from '../../deployers/contract/edit.ts';
import { cached, compareText, distinct, distinctBy } from '../../model/collections.ts';
import { listAt, textAt, toJsonText, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { objectsIn, type Stack } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { orderAnnotationsOf } from '../findings/order-changes.ts';

/** This many of the orders or changed objects in one loop are tried. */
const CHOICES = [0, 1, 2, 3];
const DEPENDS_ON = ['spec', 'dependsOn'];

const indexes = new WeakMap<Stack, Map<string, KubeObject>>();

function formerOf({ key }: KubeObject, before: Stack): KubeObject | undefined {
  return cached(indexes, before, () => new Map(objectsIn([before]).map((object) => [object.key, object]))).get(key);
}

export function isUnchanged(object: KubeObject, before: Stack): boolean {
  return toJsonText(formerOf(object, before)?.body ?? null) === toJsonText(object.body);
}

interface StatedOrder {
  readonly removal: Edit;
  readonly isNew: boolean;
}

/** Returns the `dependsOn` entries and change rules of a loop, in an order that the order of the files does not affect. */
function statedOrdersIn({ waits, before }: RemedyInput): StatedOrder[] {
  const found = waits.map(reasonOf).flatMap(({ kind, imposedBy, at }): StatedOrder[] => {
    if (kind !== 'order' || imposedBy !== 'author' || !at || !('object' in at)) return [];
    const object = at.object as KubeObject;
    const former = before && formerOf(object, before);
    const [, section, key = ''] = at.path;
    if (section === 'annotations') {
      const cost = `The order that ${key} gave % is given up.`;
      const isNew = !!before && former?.annotations[key] !== object.annotations[key];
      return [{ removal: { ...removeAnnotation(object, `${key}`), cost }, isNew }];
    }
    if (section !== 'dependsOn') return [];
    const targetOf = (entry: Json | undefined): string =>
      `${textAt(entry, 'namespace') || object.namespace}/${textAt(entry, 'name')}`;
    const entry = listAt(object.body, ...DEPENDS_ON)[Number(key)];
    const isSame = (other: Json): boolean => targetOf(other) === targetOf(entry);
    const change = (copy: KubeObject): KubeObject => {
      const others = listAt(copy.body, ...DEPENDS_ON).filter((other) => !isSame(other));
      return setting(DEPENDS_ON, others)(copy);
    };
    const name = textAt(entry, 'name');
    const says = `remove ${name} from the dependsOn of %`;
    const cost = `It gives up an order: % no longer waits for ${object.kind} ${name}.`;
    const isNew = !!before && !listAt(former?.body, ...DEPENDS_ON).some(isSame);
    return [{ removal: { object, field: `dependsOn ${targetOf(entry)}`, says, cost, change }, isNew }];
  });
  const idOf = ({ removal: { object, field } }: StatedOrder): string => `${object.key} ${field}`;
  return distinctBy(found, idOf).sort((a, b) => +b.isNew - +a.isNew || compareText(idOf(a), idOf(b)));
}

export const STATED_ORDER_REMOVALS: readonly ProposeEdits[] = CHOICES.map((index) => (input) => {
  const orders = statedOrdersIn(input);
  const { removal } = orders[index] ?? {};
  if (!removal) return [];
  const choice = ' Another order in the loop may be the wrong one: --against tells which is new.';
  return [orders.length > 1 && !input.before ? { ...removal, cost: removal.cost + choice } : removal];
});

/** Returns, for each object of a fault whose order annotations have changed, the edits that restore them. */
function restorationsIn({ waits, plan, needer, needed, common, before, stackOf }: RemedyInput): Edit[][] {
  if (!before) return [];
  const events = waits.flatMap(({ gate, on }) => [gate.event, on ?? gate.event]);
  const named = [needed, needer, common?.needed, common?.needer, ...events.map((event) => plan.events[event]?.object)];
  return distinct(named.flatMap((object) => (object ? [object, stackOf(object).owner ?? object] : [])))
    .map((object) => {
      const former = formerOf(object, before);
      const keys = former
        ? distinct([former, object].flatMap((one) => orderAnnotationsOf(one).map(([key]) => key)))
        : [];
      return keys.flatMap((key) => {
        const value = former!.annotations[key];
        if (value === object.annotations[key]) return [];
        return value === undefined ? removeAnnotation(object, key) : annotate(object, key, value);
      });
    })
    .filter((edits) => edits.length > 0);
}

/** Edits that undo what the change under review did to the order: one part of it, or else all that the fault names. */
export const UNDOINGS: readonly ProposeEdits[] = [
  ...CHOICES.map((index): ProposeEdits => (input) => {
    const order = statedOrdersIn(input)[index];
    return order?.isNew ? [order.removal] : [];
  }),
  ...CHOICES.map(
    (index): ProposeEdits =>
      (input) =>
        restorationsIn(input)[index] ?? [],
  ),
  (input) => restorationsIn(input).flat(),
];
