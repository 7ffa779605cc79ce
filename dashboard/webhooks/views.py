from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.accounts.access import signed_in
from dashboard.core.forms import SentOnceForm, posted, shown_on
from dashboard.targets.models import Target
from dashboard.webhooks import services
from dashboard.webhooks.models import Event


def _target_choices() -> list[tuple[str, str]]:
    return [("", "Every plan"), *((target.name, target.name) for target in Target.objects.all())]


class WebhookForm(SentOnceForm):
    name = forms.CharField(
        max_length=100, required=False, help_text="To tell it from others, such as its channel."
    )
    url = forms.CharField(
        label="URL",
        help_text="Stored encrypted. Only its host is shown again.",
        # It often holds a credential, which the browser must not remember.
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
    )
    events = forms.MultipleChoiceField(
        label="Send when",
        choices=Event.choices,
        initial=Event.values,
        widget=forms.CheckboxSelectMultiple,
    )
    target = forms.ChoiceField(label="For", choices=_target_choices, required=False)
    text_only = forms.BooleanField(
        label="Send only the line of text",
        required=False,
        help_text="For chat services that refuse other keys, such as Mattermost.",
    )


def webhook_list(request: HttpRequest) -> HttpResponse:
    actor = signed_in(request)
    hooks, form, secret = services.list_webhooks(actor), WebhookForm(posted(request)), None
    if form.is_valid():
        with shown_on(form):
            _, secret = services.create_webhook(actor, **form.cleaned_data)
            form = WebhookForm()
    deliveries = services.list_deliveries(actor)[:30]
    context = {"webhooks": hooks, "deliveries": deliveries, "form": form, "secret": secret}
    return render(request, "webhooks/list.html", context)


@require_POST
def send_test(request: HttpRequest, webhook_id: int) -> HttpResponse:
    services.send_test(signed_in(request), webhook_id)
    messages.success(request, "A ping is on its way. Reload to see how it went.")
    return redirect("webhooks:list")


@require_POST
def delete_webhook(request: HttpRequest, webhook_id: int) -> HttpResponse:
    services.delete_webhook(signed_in(request), webhook_id)
    messages.success(request, "Deleted the webhook.")
    return redirect("webhooks:list")
