from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts.access import require_role, signed_in
from dashboard.accounts.models import Role
from dashboard.core.errors import ConflictError
from dashboard.core.forms import shown_on
from dashboard.targets import services
from dashboard.targets.forms import NewTargetForm, TargetForm
from dashboard.targets.models import Source
from dashboard.targets.visibility import visible_targets


@require_safe
def target_list(request: HttpRequest) -> HttpResponse:
    targets = visible_targets(signed_in(request)).prefetch_related("visible_to", "approver_groups")
    return render(request, "targets/list.html", {"targets": targets})


@sensitive_post_parameters("kubeconfig")
def new_target(request: HttpRequest) -> HttpResponse:
    actor = signed_in(request)
    require_role(actor, Role.ADMIN)
    form = NewTargetForm(request)
    if form.is_valid():
        with shown_on(form):
            target = services.create_target(actor, **form.changes())
            messages.success(request, f"Added {target}.")
            return redirect("targets:edit", target.name)
    return render(request, "targets/form.html", {"form": form})


@sensitive_post_parameters("kubeconfig")
def edit_target(request: HttpRequest, name: str) -> HttpResponse:
    actor = signed_in(request)
    target = services.managed_target(actor, name)
    form = TargetForm(request, target)
    if form.is_valid():
        with shown_on(form):
            services.update_target(actor, name, **form.changes())
            messages.success(request, f"Saved {target}.")
            return redirect("targets:edit", name)
    return render(request, "targets/form.html", {"form": form, "target": target})


@require_POST
@sensitive_post_parameters("kubeconfig")
def check_connection(request: HttpRequest, name: str) -> HttpResponse:
    """Tests what the form holds now, and saves nothing."""
    source = request.POST.get("source", "")
    pasted = request.POST.get("kubeconfig", "").strip() if source in ("", Source.KUBECONFIG) else ""
    connected, sentence = services.check_connection(signed_in(request), name, source, pasted)
    if pasted:
        sentence = f"Tested the pasted kubeconfig, which is not saved yet. {sentence}"
    messages.add_message(request, messages.SUCCESS if connected else messages.ERROR, sentence)
    return redirect("targets:edit", name)


@require_POST
def delete_target(request: HttpRequest, name: str) -> HttpResponse:
    try:
        services.delete_target(signed_in(request), name)
    except ConflictError as error:
        messages.error(request, error.message)
        return redirect("targets:edit", name)
    messages.success(request, f"Deleted {name}.")
    return redirect("targets:list")
