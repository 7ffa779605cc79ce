from django import template

from dashboard.accounts.demo import other_demo_user

register = template.Library()
register.filter(other_demo_user)
