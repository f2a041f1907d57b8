// Objects for tests of shared devices.
export const RESOURCE = 'resource.k8s.io/v1';

export const requesting = (deviceClassName: string, more = {}) => ({
  spec: { devices: { requests: [{ name: 'dev', exactly: { deviceClassName, ...more } }] } },
});

export const inline = (name: string, deviceClassName = 'gpu', more = {}) => ({
  name,
  templateSpec: requesting(deviceClassName, more),
});

export const shared = (name: string, scope: 'AllReplicas' | 'PerReplica', more = {}) => ({ name, scope, ...more });

export const claimTemplate = (name: string, spec: object = requesting('gpu'), metadata = {}) => ({
  apiVersion: RESOURCE,
  kind: 'ResourceClaimTemplate',
  metadata: { name, ...metadata },
  spec,
});

export const deviceClass = (name: string, driver: string) => ({
  apiVersion: RESOURCE,
  kind: 'DeviceClass',
  metadata: { name },
  spec: { selectors: [{ cel: { expression: `device.driver == '${driver}'` } }] },
});

export const slice = (driver: string, nodeName: string, count: number, device = {}) => ({
  apiVersion: RESOURCE,
  kind: 'ResourceSlice',
  metadata: { name: `${nodeName}-${driver}` },
  spec: {
    driver,
    nodeName,
    pool: { name: nodeName, generation: 1, resourceSliceCount: 1 },
    devices: Array.from({ length: count }, (_, index) => ({ name: `dev-${index}`, ...device })),
  },
});

export const WITH_GPU = {
  containers: [
    { name: 'main', image: 'app:1', resources: { limits: { 'nvidia.com/gpu': 1 } } },
    { name: 'sidecar', image: 'app:1' },
  ],
};
