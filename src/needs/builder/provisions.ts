import { builtInType } from '../../kube/built-in-types.ts';
import { cached, pushTo } from '../../model/collections.ts';
import { typeOf, type KubeObject } from '../../model/object.ts';
import type { Rule } from '../rules/rule.ts';
import { matchesAny, namesFrom } from '../rules/selector.ts';

export interface Provision {
  readonly provider: KubeObject;
  readonly rule: Rule;
}

/** Indexes the objects and kinds that are in no manifest, but that a rule says an object of the input provides. */
export class Provisions {
  readonly #objects = new Map<string, Provision[]>();
  readonly #installers: Provision[] = [];
  readonly #installersByType = new Map<string, Provision[]>();

  add(provider: KubeObject, rule: Rule): void {
    const { groups, group = '', kind, nameFrom, namespaceFrom } = rule.provides ?? {};
    if (groups) this.#installers.push({ provider, rule });
    if (kind === undefined) return;
    const [home = provider.home] = namespaceFrom ? namesFrom(namespaceFrom, provider) : [];
    const namespace = builtInType(group, kind)?.namespaced === false ? '' : home;
    for (const name of nameFrom ? namesFrom(nameFrom, provider) : [provider.name]) {
      pushTo(this.#objects, keyFor(provider, typeOf({ group, kind }), namespace, name), { provider, rule });
    }
  }

  ofObject(from: KubeObject, type: string, name: string, namespace: string): Provision[] {
    const found =
      this.#objects.get(keyFor(from, type, namespace, name)) ?? this.#objects.get(keyFor(from, type, '', name));
    return found?.filter(({ provider }) => provider !== from) ?? [];
  }

  ofKind(object: KubeObject): Provision[] {
    return cached(this.#installersByType, keyFor(object, object.type, '', ''), () =>
      this.#installers.filter(
        ({ provider, rule }) =>
          provider.cluster === object.cluster &&
          // The kind that installs an operator must already be served, so that operator does not provide it.
          provider.type !== object.type &&
          matchesAny(rule.provides?.groups, object.group) &&
          matchesAny(rule.provides?.kinds, object.kind) &&
          namesKind(provider, rule, object),
      ),
    );
  }
}

function namesKind(provider: KubeObject, { provides }: Rule, { kind, type }: KubeObject): boolean {
  return !provides?.kindsFrom || namesFrom(provides.kindsFrom, provider).some((name) => name === kind || name === type);
}

function keyFor(from: KubeObject, type: string, namespace: string, name: string): string {
  return `${from.cluster ?? ''}|${type}|${namespace}|${name}`;
}
