import { isCliqueSet } from '../../cliques/model/labels.ts';
import { sharingOf } from '../../cliques/model/sharing.ts';
import { templateOf } from '../../cliques/model/template.ts';
import { listAt, textAt, type Path } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';

export const CLAIM_TEMPLATE = 'ResourceClaimTemplate.resource.k8s.io';

/** A PodCliqueSet needs the templates of its shared claims, and the classes of the devices that they request. */
export function sharedDeviceNeeds(builder: NeedsBuilder): void {
  for (const subject of builder.index.objects.filter(isCliqueSet)) {
    const doubt = templateOf(subject.body).replicas === 0 ? 'hint' : undefined;
    const base = { subject, to: 'ready', role: 'pods', state: 'exists', doubt } as const;
    const referToClasses = (object: KubeObject, templateSpec: Path): void => {
      const requests = [...templateSpec, 'spec', 'devices', 'requests'];
      for (const index of listAt(object.body, ...requests).keys()) {
        const path = [...requests, index, 'exactly', 'deviceClassName'];
        const name = textAt(object.body, ...path);
        const reason = byKubernetes('Its pods share a device of that class.', { object, path });
        if (name) builder.refer({ ...base, type: 'DeviceClass.resource.k8s.io', name, reason });
      }
    };
    for (const { name, namespace, inline, path } of sharingOf(subject.body)) {
      if (inline) {
        referToClasses(subject, [...inline.path, 'templateSpec']);
        continue;
      }
      const reason = byKubernetes('Its pods share a claim that is made from that template.', { object: subject, path });
      builder.refer({ ...base, type: CLAIM_TEMPLATE, name, namespace, reason });
      for (const template of builder.index.find(subject, CLAIM_TEMPLATE, name, namespace))
        referToClasses(template, ['spec']);
    }
  }
}
