# An operations agent: it looks around freely, and changes need the SRE team.
# A policy replaces the starter whole, so copy the starter's deny rules into yours.
default: ask
planning: review_required

teams:
  sre: {slack_channel: C012AB3CD, slack_group: S0614TZR7}

rules:
  - name: reads
    match: {read_only: true}
    effect: allow

  - name: inspect
    match:
      command: ["terraform plan", "kubectl get pods *", "kubectl logs *"]
    effect: allow

  - name: changes
    match:
      command: ["terraform apply *", "kubectl apply *", "helm upgrade *"]
    effect: ask
    approvers: {team: sre}

  - name: teardown
    match:
      command: ["terraform destroy *", "terraform apply -destroy *", "kubectl delete *"]
    effect: ask
    title: Tear down infrastructure
    approvers: {team: sre, count: 2}
    web_only: true
    expires: 1h

  - name: no-force-push
    match: {command: "git push --force*"}
    effect: deny
    reason: Push a new commit instead.

tests:
  - {command: terraform plan, expect: allow}
  - {command: terraform apply tfplan, expect: ask, approvers: {team: sre}}
  - {command: sudo kubectl delete namespace shop, expect: ask, rule: teardown}
  - {command: git push --force origin main, expect: deny, rule: no-force-push}
