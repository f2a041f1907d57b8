import type { KeyReference } from '../../kube/pod-keys.ts';
import type { KubeObject } from '../../model/object.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import type { Rule } from '../rules/rule.ts';
import { namesFrom, selects } from '../rules/selector.ts';

/** The two revisions of an object that, by a rule's `keysFrom`, decides the keys of a Secret or a ConfigMap. */
interface ProvidedKeys {
  readonly provider: KubeObject;
  readonly former: KubeObject;
  readonly rule: Rule;
  /** Returns `undefined` for a revision whose keys are not known. */
  readonly keysOf: (revision: KubeObject) => readonly string[] | undefined;
}

/** Returns `undefined` unless one object alone provides the source, and did so in the earlier revision. */
export function providedKeysOf(
  builder: NeedsBuilder,
  user: KubeObject,
  { kind, name }: Pick<KeyReference, 'kind' | 'name'>,
): ProvidedKeys | undefined {
  const [provision, other] = builder.provisions.ofObject(user, kind, name, user.home);
  if (!provision || other) return undefined;
  const { provider, rule } = provision;
  const { keysFrom, nameFrom } = rule.provides ?? {};
  const former = builder.formerOf(provider);
  if (!keysFrom || !former || builder.isLeaving(provider)) return undefined;
  if (!selects(rule.match, former) || (nameFrom && !namesFrom(nameFrom, former).includes(name))) return undefined;
  const keysOf = (revision: KubeObject): string[] | undefined => {
    const keys = namesFrom(keysFrom, revision);
    return keys.length > 0 ? keys : undefined;
  };
  return { provider, former, rule, keysOf };
}
