apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: restricted-pods
spec:
  params:
    user: {type: integer, default: 0, description: "The runAsUser for each pod that has none. With 0, the image's own user is kept."}
  steps:
    # The kubelet would not start a container that has both runAsNonRoot and the user 0.
    - optional: true
      patch:
        at: podSpec
        where: >-
          [[object], object.?containers.orValue([]), object.?initContainers.orValue([])].flatten()
            .all(part, part.?securityContext.?runAsUser.orValue(1) != 0)
        defaults: {securityContext: {runAsNonRoot: true}}
    # The remaining settings are for Linux. An API server refuses them in a Windows pod.
    - optional: true
      patch:
        at: podSpec
        where: params.user != 0 && object.?os.?name.orValue('') != 'windows'
        defaults: {securityContext: {runAsUser: "${{ params.user }}"}}
    - optional: true
      patch:
        at: podSpec
        where: object.?os.?name.orValue('') != 'windows'
        defaults: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    # An API server refuses allowPrivilegeEscalation: false beside privileged or CAP_SYS_ADMIN.
    - optional: true
      patch:
        at: container
        where: &can-be-restricted >-
          !object.?securityContext.?privileged.orValue(false)
          && !('CAP_SYS_ADMIN' in object.?securityContext.?capabilities.?add.orValue([]))
          && ![resource.?spec, resource.?spec.?template.?spec, resource.?spec.?jobTemplate.?spec.?template.?spec]
            .exists(spec, spec.?os.?name.orValue('') == 'windows')
        defaults: {securityContext: {allowPrivilegeEscalation: false}}
    - optional: true
      patch:
        at: container
        where: *can-be-restricted
        merge: {securityContext: {capabilities: {drop: [{$patch: append}, ALL]}}}
